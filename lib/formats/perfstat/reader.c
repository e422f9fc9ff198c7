#include "lib/formats/perfstat/reader.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/perfstat/lines.h"
#include "lib/formats/perfstat/number.h"

#define HEADER "Performance counter stats for "
#define STARTED "# started on "
#define BLANKS " \t"
#define SUMMARY_SLACK 0.05
#define WARNINGS_MAX 5

struct reader {
	struct stat_text *out;
	struct stat_range range;
	struct stat_lines lines;
	char mark; /* the decimal one, as last proven */

	struct stat_run *run;  /* NULL between runs */
	bool headed;           /* it has a header, and has not reached its elapsed time */
	size_t prefix_words;   /* that a log put before the header */
	double start_s, end_s; /* of the interval */
	struct index *seen;    /* in it: scopes with their events */
	struct index *places;  /* each event's in the run's counts */
};

static void end_run(struct reader *r)
{
	r->run = NULL;
	r->headed = false;
	r->start_s = r->end_s = 0;
	index_free(&r->seen, NULL);
	index_free(&r->places, free);
}

static void reader_release(struct reader *r)
{
	end_run(r);
}

static void release_run(struct stat_run *run)
{
	vec_each(count, &run->counts) {
		free(count->event);
		free(count->unit);
	}
	vec_free(&run->counts);
	free(run->subject);
}

static void begin_run(struct reader *r)
{
	struct stat_text *out = r->out;

	end_run(r);
	if (out->runs.n && !out->runs.at[out->runs.n - 1].counts.n)
		release_run(&out->runs.at[--out->runs.n]);
	r->run = vec_add(&out->runs);
	*r->run = (struct stat_run){ .repeats = 1,
				     .elapsed_ns = NAN,
				     .elapsed_spread = NAN,
				     .user_ns = NAN,
				     .system_ns = NAN };
}

static const char *skip_words(const char *text, size_t count)
{
	for (; count; count--) {
		text += strcspn(text, BLANKS);
		text += strspn(text, BLANKS);
	}
	return text;
}

/* 'COMMAND' (3 runs): or process id '12': or 'system wide': or 'CPU(s) 0': */
static void take_header(struct reader *r, const char *text, const char *header)
{
	const char *subject = header + strlen(HEADER), *runs = strrchr(subject, '(');
	const char *open = strchr(subject, '\''), *close = strrchr(subject, '\'');

	begin_run(r);
	r->headed = true;
	for (r->prefix_words = 0; text < header; r->prefix_words++)
		text = skip_words(text, 1);
	if (open == close)
		return;
	r->run->subject = mem_format("%.*s%.*s", (int)(open - subject), subject,
				     (int)(close - open - 1), open + 1);
	r->run->machine = !strcmp(r->run->subject, "system wide") ||
			  !strncmp(r->run->subject, "CPU(s) ", strlen("CPU(s) "));
	if (runs && runs > close)
		r->run->repeats = fmax(1, (double)strtoul(runs + 1, NULL, 10));
}

/* perf never groups the digits of seconds. */
static double seconds_at(const char *text)
{
	CLEANUP(freep) char *word = mem_format("%.*s", (int)strcspn(text, BLANKS "%"), text);

	return number_read(word, word[strspn(word, "0123456789")]);
}

static bool take_seconds(struct reader *r, char *text)
{
	struct stat_run *run = r->run;

	if (!run || !strstr(text, "seconds"))
		return false;
	number_ungroup(text);

	const char *start = text + strspn(text, BLANKS);

	start = skip_words(start, r->prefix_words);

	double ns = round(seconds_at(start) * NS_PER_S);
	const char *spread = strrchr(start, '+');

	if (isnan(ns))
		return false;
	if (strstr(start, "time elapsed")) {
		run->elapsed_ns = ns;
		if (spread && strchr(spread, '%'))
			run->elapsed_spread =
				seconds_at(spread + strspn(spread, "+-" BLANKS)) / 100;
		r->headed = false;
	} else if (!strncmp(skip_words(start, 2), "user", strlen("user"))) {
		run->user_ns = ns;
	} else if (!strncmp(skip_words(start, 2), "sys", strlen("sys"))) {
		run->system_ns = ns;
	}
	return true;
}

static struct stat_count *count_of(struct reader *r, const struct stat_line *line)
{
	void **slot = index_slot(&r->places, line->event, strlen(line->event));

	if (!*slot) {
		*(size_t *)(*slot = NEW(size_t)) = r->run->counts.n;
		*vec_add(&r->run->counts) =
			(struct stat_count){ .event = mem_string(line->event),
					     .unit = mem_string(line->unit),
					     .name = stat_name_read(line->event),
					     .count = NAN,
					     .spread = NAN };
	}
	return &r->run->counts.at[*(size_t *)*slot];
}

/* Clocks have had three forms: msec, milliseconds with no unit, and whole nanoseconds. */
static double ns_per_unit(const struct stat_count *count, const struct stat_line *line)
{
	if (!strcasecmp(line->unit, "msec") || !strcasecmp(line->unit, "ms") ||
	    strstr(line->event, "-msecs"))
		return NS_PER_MS;
	if (!strcmp(line->unit, "us"))
		return NS_PER_US;
	if (*line->unit || count->name.meaning != PERF_MEANS_CLOCK)
		return !strcmp(line->unit, "ns");
	return fmod(number_read(line->count, 0), 1) > 0 ? NS_PER_MS : 1;
}

static double share_in_range(const struct reader *r)
{
	double from = fmax(r->start_s, (double)r->range.from_ns / NS_PER_S);
	double to = r->range.to_ns ? fmin(r->end_s, (double)r->range.to_ns / NS_PER_S) : r->end_s;

	return r->run->intervals && r->end_s > r->start_s
		       ? fmax(0, to - from) / (r->end_s - r->start_s)
		       : 1;
}

/* Only a count with a unit can have a fraction, so only there is 1,234 in doubt. */
static int add_count(struct reader *r, const struct stat_line *line, struct error *err)
{
	struct stat_count *count = count_of(r, line);
	double scale = ns_per_unit(count, line), share = share_in_range(r);
	bool whole = scale == 1 || (!scale && !*line->unit);
	double value = number_read(line->count, whole ? 0 : r->mark);

	if (!whole && !r->mark && number_is_ambiguous(line->count))
		return error_set(err, -EBADMSG,
				 "line %zu: %s of %s may be a fraction or thousands, and no other "
				 "number tells; write it with two decimals",
				 r->lines.number, line->count, line->event);
	if (scale && strcmp(count->unit, "ns") != 0) {
		free(count->unit);
		count->unit = mem_string("ns");
	}
	count->supported |= strcmp(line->count, STAT_NOT_SUPPORTED) != 0;
	if (isnan(value) || share == 0)
		return 0;
	count->count = (count->lines ? count->count : 0) + share * value * (scale ? scale : 1);
	count->running += line->running <= 1 ? line->running : 1;
	count->spread = fmax(count->spread, line->spread);
	count->lines++;
	return 0;
}

static void enter_interval(struct reader *r, double time_s)
{
	double from_ns = (double)r->range.from_ns, to_ns = time_s * NS_PER_S;

	r->run->intervals = true;
	r->start_s = r->end_s;
	r->end_s = time_s;
	r->run->elapsed_ns = round(
		fmax(0, fmin(to_ns, r->range.to_ns ? (double)r->range.to_ns : to_ns) - from_ns));
	index_free(&r->seen, NULL);
}

static bool is_new_run(const struct reader *r, const struct stat_line *line, bool repeated)
{
	if (!r->run)
		return true;
	if (!isnan(line->time_s))
		return r->run->intervals ? line->time_s < r->end_s : r->run->counts.n > 0;
	/* A run may count an event twice, but only a header tells that from another run. */
	return r->run->intervals || (!r->headed && (repeated || !isnan(r->run->elapsed_ns)));
}

static int take_count(struct reader *r, const struct stat_line *line, struct error *err)
{
	CLEANUP(freep) char *key = mem_format("%s %s %s", line->scope, line->cgroup, line->event);

	if (is_new_run(r, line, index_find(r->seen, key, strlen(key))))
		begin_run(r);
	if (line->time_s > r->end_s)
		enter_interval(r, line->time_s);

	void **seen = index_slot(&r->seen, key, strlen(key));

	if (*seen)
		return 0;
	*seen = r;
	r->run->machine |= *line->scope && strcmp(line->scope, "summary") != 0 && !r->run->subject;
	if (r->run->counts.n == STAT_EVENTS_MAX || r->out->runs.n > STAT_RUNS_MAX)
		return error_set(err, -E2BIG, "it has more than %d events or %d runs",
				 STAT_EVENTS_MAX - 1, STAT_RUNS_MAX);
	return add_count(r, line, err);
}

/* Away from a header, a number and a word are not enough. */
static bool read_line(const struct reader *r, const char *text, struct stat_line *line)
{
	if (!(r->prefix_words && stat_line_read(skip_words(text, r->prefix_words), line)) &&
	    !stat_line_read(text, line))
		return false;
	return r->headed || line->distinct || stat_name_read(line->event).meaning;
}

/* A line that looks like one of the counts that matter must not be dropped in silence. */
static void doubt(struct reader *r, const char *text)
{
	static const char *const signs[] = { "cycles", "instructions", "-clock", "-misses" };
	bool after_the_end = r->run && !r->run->intervals && !isnan(r->run->elapsed_ns);
	bool likely = false;

	text = skip_words(text, r->prefix_words);
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		likely |= strstr(text, signs[i]) && strstr(text, signs[i]) < strchrnul(text, '#');
	likely &= isdigit((unsigned char)*text) || strstr(text, "\"event\"");
	if (likely && !after_the_end && r->out->warnings.n < WARNINGS_MAX)
		*vec_add(&r->out->warnings) =
			mem_format("Line %zu is left out, since it cannot be read: %.60s",
				   r->lines.number, text);
}

static int take_line(struct reader *r, char *text, struct error *err)
{
	const char *header = strstr(text, HEADER);
	struct stat_line line;

	if (header) {
		take_header(r, text, header);
	} else if (strstr(text, STARTED)) {
		end_run(r);
	} else if (take_seconds(r, text)) {
		return 0;
	} else if (read_line(r, text, &line)) {
		r->mark = (char)(number_is(line.count) && number_mark(line.count)
					 ? number_mark(line.count)
					 : r->mark);
		return take_count(r, &line, err);
	} else {
		doubt(r, text);
	}
	return 0;
}

static char first_mark(struct cursor bytes)
{
	struct stat_lines lines = { .rest = bytes };
	struct stat_line line;

	for (const char *text; (text = stat_lines_next(&lines));)
		if (stat_line_read(text, &line) && number_is(line.count) &&
		    number_mark(line.count) && stat_name_read(line.event).meaning)
			return number_mark(line.count);
	return 0;
}

static void finish_run(struct stat_run *run)
{
	vec_each(count, &run->counts) {
		count->running = count->lines ? count->running / count->lines : NAN;
		if (!strncmp(count->event, "duration_time", strlen("duration_time")) &&
		    isnan(run->elapsed_ns))
			run->elapsed_ns = count->count / count->lines;
	}
}

/* --summary repeats the sum of the intervals. */
static bool sums_up(const struct stat_run *run, const struct stat_run *intervals, bool cut)
{
	if (!intervals->intervals || run->intervals || run->counts.n != intervals->counts.n)
		return false;
	for (size_t i = 0; i < run->counts.n; i++)
		if (strcmp(run->counts.at[i].event, intervals->counts.at[i].event) != 0)
			return false;
	return cut ||
	       !(fabs(run->counts.at->count / intervals->counts.at->count - 1) > SUMMARY_SLACK);
}

static void finish(struct stat_text *out, bool cut)
{
	size_t kept = 0;

	vec_each(run, &out->runs) {
		struct stat_run *last = kept ? &out->runs.at[kept - 1] : NULL;

		finish_run(run);
		if (run->counts.n && !(last && sums_up(run, last, cut))) {
			out->runs.at[kept++] = *run;
			continue;
		}
		if (run->counts.n && !last->subject)
			last->subject = TAKE(run->subject);
		release_run(run);
	}
	out->runs.n = kept;
}

int stat_text_read(const char *bytes, size_t size, struct stat_range range, struct stat_text *out,
		   struct error *err)
{
	CLEANUP(reader_release)
	struct reader r = { .out = out, .range = range, .lines.rest = cursor_over(bytes, size) };
	int rc = 0;

	r.mark = first_mark(r.lines.rest);
	for (char *text; !rc && (text = stat_lines_next(&r.lines));)
		rc = take_line(&r, text, err);
	finish(out, range.from_ns || range.to_ns);
	if (!rc && !out->runs.n)
		return error_set(err, -ENODATA, "it holds no counts of perf stat");
	return rc;
}

void stat_text_release(struct stat_text *text)
{
	vec_each(run, &text->runs)
		release_run(run);
	vec_each(warning, &text->warnings)
		free(*warning);
	vec_free(&text->runs);
	vec_free(&text->warnings);
}
