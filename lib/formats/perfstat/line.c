/*
 * Plain text and CSV have one grammar, once empty fields are dropped:
 *   [TIME] [SCOPE [CPUS]] COUNT [UNIT] EVENT [CGROUP] [SPREAD% RUNTIME RUNNING ... | # REMARKS]
 */
#include "lib/formats/perfstat/line.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "lib/base/util.h"
#include "lib/formats/perfstat/number.h"

#define DIGITS "0123456789"
#define BLANKS " \t"
#define GROUP_LETTERS DIGITS "-SNDCLI"
#define FIELDS_MAX 48
#define TIME_DECIMALS 9
#define THREAD_WORDS_MAX 3

struct fields {
	char separator;           /* a space stands for any blanks */
	char *at[FIELDS_MAX + 4]; /* "" after the last */
	char **next;
};

static char *trim(char *text)
{
	size_t size = strlen(text += strspn(text, BLANKS "\""));

	while (size && strchr(BLANKS "\"", text[size - 1]))
		text[--size] = '\0';
	return text;
}

static void split(char *text, struct fields *f)
{
	static char *const empty[ARRAY_SIZE(f->at)] = { [0 ... ARRAY_SIZE(f->at) - 1] = "" };
	size_t count = 0;

	memcpy(f->at, empty, sizeof(empty));
	while (*text && count < FIELDS_MAX) {
		char *start = text;

		for (bool quoted = false; *text; text++) {
			quoted ^= *text == '"';
			if (!quoted && (f->separator == ' ' ? isblank((unsigned char)*text)
							    : *text == f->separator))
				break;
		}
		if (*text)
			*text++ = '\0';
		count += *(f->at[count] = trim(start)) != '\0';
	}
	f->next = f->at;
}

/* Undoes the split between the next two fields. */
static void join(struct fields *f)
{
	size_t size = strlen(f->next[0]);

	memmove(f->next[0] + size + 1, f->next[1], strlen(f->next[1]) + 1);
	f->next[0][size] = f->separator;
	f->next[1] = f->next[0];
	f->next++;
}

static bool is_digits(const char *word, const char *then)
{
	return isdigit((unsigned char)*word) && !strcmp(word + strspn(word, DIGITS), then);
}

/* With a decimal comma, -x, cuts each fraction in two. */
static void mend_fraction(struct fields *f, const char *then)
{
	size_t decimals = strspn(f->next[1], DIGITS);

	if (f->separator == ',' && is_digits(f->next[0], "") && is_digits(f->next[1], then) &&
	    (decimals == 2 || decimals == 6))
		join(f);
}

static bool is_count(const char *word)
{
	return number_is(word) || !strcmp(word, STAT_NOT_COUNTED) ||
	       !strcmp(word, STAT_NOT_SUPPORTED);
}

/* CPU3, or a thread: name-1234. */
static bool is_single_scope(const char *word)
{
	const char *dash = strrchr(word, '-');

	return (!strncmp(word, "CPU", 3) && is_digits(word + 3, "")) ||
	       (dash && is_digits(dash + 1, "")) || !strcmp(word, "summary");
}

/* S0, S0-D0-C1, N0: a count of its CPUs follows. */
static bool is_group_scope(const char *word)
{
	return (*word == 'S' || *word == 'N') && isdigit((unsigned char)word[1]) &&
	       !word[strspn(word, GROUP_LETTERS)];
}

static void take_scope(struct fields *f, struct stat_line *line)
{
	if (is_group_scope(f->next[0]) && is_digits(f->next[1], "")) {
		line->scope = *f->next;
		f->next += is_count(f->next[2]) ? 2 : 1;
		return;
	}
	for (int i = 0; i < THREAD_WORDS_MAX && !is_count(f->next[i]); i++) {
		if (is_single_scope(f->next[i])) {
			line->scope = f->next[i];
			f->next += i + 1;
			return;
		}
	}
}

static void take_time(struct fields *f, struct stat_line *line)
{
	struct fields after = *f;
	const char *mark = strpbrk(*f->next, ".,");

	if (!mark || !number_is(*f->next))
		return;
	after.next = after.at + 1;
	take_scope(&after, line);
	if (is_count(*after.next)) {
		line->time_s = number_read(*f->next++, *mark);
		line->distinct = strlen(mark + 1) == TIME_DECIMALS;
	}
	line->scope = "";
}

static bool is_event(const char *word)
{
	static const char *const allowed = "-_.:/=,+@{}*?";

	if (!isalpha((unsigned char)*word) && !(isdigit((unsigned char)*word) && strchr(word, '/')))
		return false;
	for (bool terms = false; *word; word++) {
		terms |= *word == '/';
		if (!isalnum((unsigned char)*word) &&
		    (!strchr(allowed, *word) || (*word == ',' && !terms)))
			return false;
	}
	return true;
}

static bool is_unit(const char *word)
{
	static const char *const units[] = { "msec",  "ms", "ns", "us",  "Joules", "MiB",
					     "Bytes", "MB", "KB", "GiB", "M",      "C" };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcasecmp(word, units[i]))
			return true;
	return false;
}

/* A PMU's terms, cpu/event=1,umask=2/, and a modifier, cycles:u, may hold the separator. */
static bool goes_on(const struct fields *f)
{
	const char *slash = strchr(f->next[0], '/');

	if (f->separator == ':' && isalpha((unsigned char)*f->next[1]))
		return true;
	return f->separator != ' ' && slash && !strchr(slash + 1, '/') && *f->next[1];
}

static double percentage(const char *text)
{
	char number[32] = "";
	size_t size = strspn(text, DIGITS ".,eE+-");

	if (size < sizeof(number))
		memcpy(number, text, size);
	return number_read(number, number[strspn(number, DIGITS)]) / 100;
}

/* ( +- 0.12% ) is the spread; (57.19%), [57.19%] and (scaled from 57.19%) are time running. */
static void take_remarks(struct fields *f, struct stat_line *line)
{
	for (const char *before = ""; **f->next; before = *f->next++) {
		const char *word = *f->next, *bracket = strpbrk(word, "([");
		const char *plus = strstr(word, "+-");

		line->distinct |= *word == '#';
		if (!strcmp(word, "(msec)"))
			line->unit = "msec";
		else if (!strchr(word, '%'))
			continue;
		else if (plus || strstr(before, "+-"))
			line->spread = percentage(plus ? plus + 2 : word);
		else if (bracket || !strcmp(before, "(") || !strcmp(before, "[") ||
			 !strcmp(before, "from"))
			line->running = percentage(bracket ? bracket + 1 : word);
	}
}

static void take_columns(struct fields *f, struct stat_line *line)
{
	mend_fraction(f, "%");
	if (strchr(*f->next, '%'))
		line->spread = percentage(*f->next++);
	if (!number_is(f->next[1]) || !(is_digits(f->next[0], "") || strpbrk(f->next[0], "eE") ||
					number_read(f->next[0], 0) > 100))
		return;
	f->next++;
	mend_fraction(f, "");
	line->running = percentage(*f->next);
	line->distinct = line->running <= 1;
}

static bool is_remark(const char *word)
{
	return !*word || strchr("#([|", *word) || isdigit((unsigned char)*word);
}

static bool read_fields(const char *text, char separator, struct stat_line *line)
{
	struct fields f = { .separator = separator };

	split(strcpy(line->room, text), &f); // NOLINT: the caller keeps it short enough
	take_time(&f, line);
	take_scope(&f, line);
	if (is_unit(f.next[2]) || strstr(f.next[2], "-clock"))
		mend_fraction(&f, "");
	if (!is_count(line->count = *f.next++))
		return false;
	if (is_unit(f.next[0]) && is_event(f.next[1]))
		line->unit = *f.next++;
	while (goes_on(&f))
		join(&f);
	if (!is_event(line->event = *f.next++))
		return false;
	/* A cgroup is told from the next word of a sentence by what follows it. */
	if (!is_remark(f.next[0]) && (*f.next[0] == '/' || *f.next[1]) && is_remark(f.next[1]))
		line->cgroup = *f.next++;
	if (!is_remark(*f.next))
		return false;
	if (isdigit((unsigned char)**f.next))
		take_columns(&f, line);
	else
		take_remarks(&f, line);
	return true;
}

/*
 * A member's value, copied to *room. This is not left to a JSON parser, since perf writes decimal
 * commas into its numbers and, in some versions, stray commas between members.
 */
static const char *member(const char *text, const char *key, char **room)
{
	const char *at = strstr(text, key);
	char *copy = *room;

	if (!at)
		return "";
	at += strlen(key);
	at += strspn(at, BLANKS ":");

	size_t size = *at == '"' ? strcspn(++at, "\"") : strspn(at, DIGITS ".,eE+-");

	while (size && at[size - 1] == ',')
		size--;
	if (size >= STAT_LINE_MAX / 16)
		return "";
	*(char *)mempcpy(copy, at, size) = '\0';
	*room += size + 1;
	return trim(copy);
}

static bool read_json(const char *text, struct stat_line *line)
{
	static const char *const scopes[] = { "\"cpu\"", "\"core\"",   "\"cache\"", "\"cluster\"",
					      "\"die\"", "\"socket\"", "\"node\"",  "\"thread\"" };
	char *room = line->room;

	line->time_s = 100 * percentage(member(text, "\"interval\"", &room));
	for (size_t i = 0; i < ARRAY_SIZE(scopes) && !*line->scope; i++)
		line->scope = member(text, scopes[i], &room);
	line->cgroup = member(text, "\"cgroup\"", &room);
	line->count = member(text, "\"counter-value\"", &room);
	line->unit = member(text, "\"unit\"", &room);
	line->event = member(text, "\"event\"", &room);
	line->running = percentage(member(text, "\"pcnt-running\"", &room));
	line->spread = percentage(member(text, "\"variance\"", &room));
	line->distinct = true;
	return is_count(line->count) && *line->event;
}

static void clear(struct stat_line *line)
{
	line->time_s = line->running = line->spread = NAN;
	line->scope = line->cgroup = line->unit = "";
	line->distinct = false;
}

/* Makes each number, and each stand-in for one, a single word. */
static void prepare(char *text)
{
	/* After S0-C1 come its CPUs, which are not the thousands of the count. */
	for (char *at = text; (at = strpbrk(at, "SN")); at++) {
		char *cpus = at + strspn(at, GROUP_LETTERS);

		if (isdigit((unsigned char)at[1]) && *cpus++ == ' ' &&
		    cpus[strspn(cpus, DIGITS)] == ' ')
			cpus[strspn(cpus, DIGITS)] = '\t';
	}
	number_ungroup(text);
	for (char *at = text; (at = strstr(at, "<not "));)
		at[strlen("<not")] = '-';
	for (; *text; text++) /* only a separator can be more than ASCII now */
		*text = (char)(isascii(*text) ? *text : '\t');
}

bool stat_line_read(const char *original, struct stat_line *line)
{
	char text[STAT_LINE_MAX];
	bool tried[128] = { ['.'] = true, ['-'] = true, ['_'] = true, ['/'] = true, ['"'] = true };

	prepare(strcpy(text, original)); // NOLINT: likewise
	clear(line);
	if (strstr(text, "\"counter-value\""))
		return read_json(text, line);
	if (read_fields(text, ' ', line))
		return true;
	for (const unsigned char *at = (unsigned char *)text; *at; at++) {
		if (tried[*at] || isalnum(*at) || *at == ' ')
			continue;
		tried[*at] = true;
		clear(line);
		if (read_fields(text, (char)*at, line))
			return true;
	}
	return false;
}
