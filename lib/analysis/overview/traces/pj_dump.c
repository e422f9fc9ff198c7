/*
 * The lines of pj_dump(1) that an overview needs, with times in seconds:
 *
 *     Container, parent, type, start, end, duration, name
 *     State, container, type, start, end, duration, imbrication, value
 *
 * A state that was pushed follows the one it lies in, whose line covers its time too. Names are
 * not quoted and may hold commas, so the fields are told by where the run of numbers is.
 */
#include <stdint.h>

#include "lib/analysis/overview/traces/formats.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define FIELDS_MAX 64
#define FIRST_NUMBER 3
#define IMBRICATION_MAX 4096
#define TYPES_MAX 64
#define SECONDS_MAX 1e10
#define DIGITS_EXACT 19
#define SEPARATORS ",;\t"

struct field {
	const char *at;
	size_t length;
};

struct level {
	size_t state;
	double start_ns, end_ns;
};

/* One type of state in one container. Two types overlap in time, so each has a row. */
struct track {
	char *type;
	size_t type_length;
	struct branch *branch;
	VEC(struct level) stack;
};

struct container {
	struct branch *branch;
	bool declared;
	VEC(struct track) tracks;
};

struct parser {
	struct lines *lines;
	struct builder *builder;
	struct index *by_name; /* the newest container with each */
	struct index *extra_types;
	VEC(struct container *) containers;
	struct container *recent;
	char separator; /* 0 until the first record */
	struct field fields[FIELDS_MAX];
	size_t count, orphans;
	bool doubtful_names;
};

static void parser_release(struct parser *parser)
{
	profile_each(container, &parser->containers) {
		vec_each(track, &container->tracks) {
			free(track->type);
			vec_free(&track->stack);
		}
		vec_free(&container->tracks);
		free(container);
	}
	vec_free(&parser->containers);
	index_free(&parser->by_name, NULL);
	index_free(&parser->extra_types, NULL);
}

/* The separator that follows a line's first word, if that is one of pj_dump's; else 0. */
static char separator_of(const char *line)
{
	static const char *const words[] = { "State", "Container", "Variable", "Event", "Link" };

	line += strspn(line, " \"");
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strncmp(line, words[i], strlen(words[i])) != 0)
			continue;
		line += strlen(words[i]);
		line += strspn(line, " \"");
		return *line && strchr(SEPARATORS, *line) ? *line : '\0';
	}
	return '\0';
}

bool pj_dump_owns(const char *line)
{
	return separator_of(line);
}

/* Where a field in quotes closes, as a CSV writer leaves it; NULL if it is not one. */
static const char *closing_quote(const char *at, const char *end, char separator)
{
	for (at++; at < end; at++)
		if (*at == '"' && (at + 1 == end || at[1] == separator))
			return at;
	return NULL;
}

static void split(struct parser *parser, const char *at, const char *end)
{
	char separator = parser->separator;

	while (end > at && end[-1] == separator)
		end--;
	parser->count = 0;
	do {
		struct field *field = &parser->fields[parser->count++];

		while (at < end && *at == ' ')
			at++;

		const char *quote =
			at < end && *at == '"' ? closing_quote(at, end, separator) : NULL;

		field->at = quote ? at + 1 + strspn(at + 1, " ") : at;
		at = quote ? quote + 1 : at;
		while (at < end && (*at != separator || parser->count == FIELDS_MAX))
			at++;
		field->length = (size_t)((quote ? quote : at) - field->at);
		while (field->length && field->at[field->length - 1] == ' ')
			field->length--;
	} while (at++ < end && parser->count < FIELDS_MAX);
}

static bool is(struct field field, const char *word)
{
	return field.at && field.length == strlen(word) && !memcmp(field.at, word, field.length);
}

/* The text from one field to another, separators and all. */
static struct field join(const struct parser *parser, size_t first, size_t last)
{
	const struct field *from = &parser->fields[first], *to = &parser->fields[last];

	return (struct field){ from->at, (size_t)(to->at - from->at) + to->length };
}

struct number {
	double value, unit; /* the unit of its last digit */
};

static bool parse_rare_number(struct field field, struct number *out)
{
	char *end;

	*out = (struct number){ strtod(field.at, &end), 1 };
	return field.length && end == field.at + field.length && fabs(out->value) < SECONDS_MAX;
}

static bool parse_number(struct field field, struct number *out)
{
	static const double tens[DIGITS_EXACT] = { 1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,
						   1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
						   1e14, 1e15, 1e16, 1e17, 1e18 };
	size_t decimals = 0, i = 0;
	uint64_t digits = 0;

	if (!field.length || field.length > DIGITS_EXACT)
		return parse_rare_number(field, out);
	for (; i < field.length && (unsigned)(field.at[i] - '0') < 10; i++)
		digits = 10 * digits + (unsigned)(field.at[i] - '0');
	if (i && i < field.length && field.at[i] == '.')
		for (i++; i < field.length && (unsigned)(field.at[i] - '0') < 10; i++, decimals++)
			digits = 10 * digits + (unsigned)(field.at[i] - '0');
	if (i < field.length)
		return parse_rare_number(field, out);
	*out = (struct number){ (double)digits / tens[decimals], 1 / tens[decimals] };
	return out->value < SECONDS_MAX;
}

/* The first field of a run of numbers that has a name after it; 0 if there is none. */
static size_t find_numbers(const struct parser *parser, size_t count, struct number *numbers)
{
	for (size_t first = FIRST_NUMBER; first + count < parser->count; first++) {
		size_t i = 0;

		while (i < count && parse_number(parser->fields[first + i], &numbers[i]))
			i++;
		if (i == count)
			return first;
	}
	return 0;
}

static struct container *add_container(struct parser *parser, struct field name)
{
	CLEANUP(freep) char *text = mem_format("%.*s", (int)name.length, name.at);
	struct container *container = NEW(struct container);

	container->branch =
		builder_branch(parser->builder, parser->builder->root, NODE_CONTAINER, text);
	*index_slot(&parser->by_name, name.at, name.length) = container;
	return *vec_add(&parser->containers) = container;
}

/* One that is used before its own line stands at the top until that comes. */
static struct container *container_named(struct parser *parser, struct field name)
{
	if (parser->recent && is(name, parser->recent->branch->name))
		return parser->recent;
	return parser->recent = index_find(parser->by_name, name.at, name.length)
					?: add_container(parser, name);
}

static int take_container(struct parser *parser, struct error *err)
{
	struct number times[3];
	size_t first = find_numbers(parser, ARRAY_SIZE(times), times);

	if (!first)
		return lines_fail(parser->lines, err,
				  "a Container needs a parent, a type, three times and a name");

	struct field name = join(parser, first + ARRAY_SIZE(times), parser->count - 1);
	struct field above = join(parser, 1, first - 2);

	if (is(name, "0") && is(above, "0")) {
		builder_expect(parser->builder, times[0].value * NS_PER_S,
			       times[1].value * NS_PER_S);
		return 0;
	}

	struct branch *parent =
		is(above, "0") ? parser->builder->root : container_named(parser, above)->branch;
	struct container *container = container_named(parser, name);

	if (container->declared || container->branch == parent)
		parser->recent = container = add_container(parser, name);
	container->declared = true;
	if (!builder_move(container->branch, parent))
		return lines_fail(parser->lines, err,
				  "containers are nested in a circle, or more than %d deep",
				  BUILDER_DEPTH_MAX);
	return 0;
}

/* A container's further types go under a branch for each type, where like is next to like. */
static struct branch *add_extra_row(struct parser *parser, const struct container *container,
				    const char *type)
{
	struct builder *builder = parser->builder;
	CLEANUP(freep) char *name = mem_format("%s of %s", type, container->branch->name);
	void **top = index_slot(&parser->extra_types, type, strlen(type));

	*top = *top ?: builder_branch(builder, builder->root, NODE_CONTAINER, type);
	return builder_branch(builder, *top, NODE_CONTAINER, name);
}

static struct track *track_of(struct parser *parser, struct container *container, struct field type)
{
	vec_each(track, &container->tracks)
		if (track->type_length == type.length && !memcmp(track->type, type.at, type.length))
			return track;
	if (container->tracks.n == TYPES_MAX)
		return NULL;

	struct track *track = vec_add(&container->tracks);

	track->type = memcpy(mem_zeroed(type.length + 1, 1), type.at, type.length);
	track->type_length = type.length;
	track->branch = container->tracks.n == 1 ? container->branch
						 : add_extra_row(parser, container, track->type);
	return track;
}

/* A state's time is its own, and no longer that of the one it lies in. */
static void push_state(struct parser *parser, struct track *track, size_t depth, struct level level)
{
	const struct level *below =
		depth && depth <= track->stack.n ? &track->stack.at[depth - 1] : NULL;

	builder_add(parser->builder, track->branch, level.state, level.start_ns, level.end_ns, 1);
	if (below && below->start_ns <= level.end_ns && level.start_ns <= below->end_ns)
		builder_add(parser->builder, track->branch, below->state,
			    fmax(level.start_ns, below->start_ns),
			    fmin(level.end_ns, below->end_ns), -1);
	else
		parser->orphans += depth > 0;
	if (track->stack.at && depth < track->stack.n)
		track->stack.at[depth] = level;
	else if (depth == track->stack.n)
		*vec_add(&track->stack) = level;
}

/* A separator may be part of a name, as in "f(a, b)", or begin one of the fields that -u adds. */
static size_t state_named(struct parser *parser, struct field value)
{
	size_t known = parser->builder->states.n;
	size_t state = builder_state(parser->builder, value.at, value.length, STATE_UNKNOWN);

	for (size_t i = 0; state >= known && i < value.length && !strchr("(<[{", value.at[i]); i++)
		parser->doubtful_names |= value.at[i] == parser->separator;
	return state;
}

static int take_state(struct parser *parser, struct error *err)
{
	enum {
		START,
		END,
		DURATION,
		IMBRICATION,
		NUMBERS
	};
	struct number n[NUMBERS];
	size_t first = find_numbers(parser, NUMBERS, n);

	if (!first)
		return lines_fail(
			parser->lines, err,
			"a State needs a container, a type, three times in seconds such as "
			"1.5, an imbrication and a value");

	double duration = n[END].value - n[START].value, depth = n[IMBRICATION].value;
	double rounding =
		n[START].unit + n[END].unit + n[DURATION].unit + 1e-5 * fabs(n[END].value);

	if (duration < 0 || fabs(duration - n[DURATION].value) > rounding)
		return lines_fail(parser->lines, err, "a state from %g to %g s cannot last %g s",
				  n[START].value, n[END].value, n[DURATION].value);
	if (depth < 0 || depth > IMBRICATION_MAX || depth != (double)(int)depth)
		return lines_fail(parser->lines, err, "an imbrication is from 0 to %d, not %g",
				  IMBRICATION_MAX, depth);

	struct field value = join(parser, first + NUMBERS, parser->count - 1);
	struct track *track = track_of(parser, container_named(parser, join(parser, 1, first - 2)),
				       parser->fields[first - 1]);

	if (!track)
		return lines_fail(parser->lines, err, "a container has more than %d types of state",
				  TYPES_MAX);
	push_state(parser, track, (size_t)depth,
		   (struct level){ state_named(parser, value), n[START].value * NS_PER_S,
				   n[END].value * NS_PER_S });
	return 0;
}

/* What comes before the first record is a title or a remark. */
static int take_line(struct parser *parser, const char *line, size_t length, struct error *err)
{
	parser->separator = parser->separator ?: separator_of(line);
	if (!parser->separator || *line == '#')
		return 0;
	split(parser, line, line + length);

	struct field word = parser->fields[0];
	bool is_header = parser->count > FIRST_NUMBER && is(parser->fields[FIRST_NUMBER], "Start");

	if (is(word, "State"))
		return is_header ? 0 : take_state(parser, err);
	if (is(word, "Container"))
		return is_header ? 0 : take_container(parser, err);
	if (is(word, "Variable") || is(word, "Event") || is(word, "Link") ||
	    (parser->count == 1 && !word.length))
		return 0;
	return lines_fail(parser->lines, err, "'%.40s' is no line of pj_dump's", line);
}

int pj_dump_read(struct lines *lines, struct builder *builder, struct error *err)
{
	CLEANUP(parser_release) struct parser parser = { .lines = lines, .builder = builder };
	size_t length;
	int rc = 0;

	for (const char *line;
	     !rc && !builder_is_full(builder) && (line = lines_next(lines, &length));)
		rc = take_line(&parser, line, length, err);
	if (parser.doubtful_names)
		grid_note(builder->grid, NOTE_WARNING,
			  "Fields after a state's value are taken as part of its name; run "
			  "pj_dump without -u.");
	if (parser.orphans)
		grid_note(builder->grid, NOTE_WARNING,
			  "%zu nested states do not follow the state they lie in, so their time "
			  "may count twice; keep the lines in pj_dump's order.",
			  parser.orphans);
	return rc;
}
