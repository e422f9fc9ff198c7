/*
 * A Paraver trace: a header, and then records, of which an overview needs the states.
 *
 *     #Paraver (date):END[_ns]:NODES[(cpus,...)]:APPLICATIONS:TASKS(threads:node,...)[,COMMS]:...
 *     1:cpu:application:task:thread:begin:end:state
 *
 * Everything is counted from 1. Times are microseconds unless the end has a unit.
 */
#include <ctype.h>
#include <inttypes.h>

#include "lib/analysis/overview/traces/formats.h"
#include "lib/analysis/overview/traces/paraver_labels.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define MAGIC "#Paraver"
#define DIGITS_MAX 19
#define COMMON_STATES 256

struct range {
	size_t first, count;
};

struct parser {
	struct lines *lines;
	struct builder *builder;
	struct paraver_labels labels;
	double unit_ns;
	uint64_t end;
	struct index *hosts;
	VEC(struct range) applications, tasks; /* of tasks, and of threads */
	VEC(struct branch *) threads;
	size_t states[COMMON_STATES]; /* the builder's number plus 1, once it is known */
};

static void parser_release(struct parser *parser)
{
	paraver_labels_release(&parser->labels);
	index_free(&parser->hosts, NULL);
	vec_free(&parser->applications);
	vec_free(&parser->tasks);
	vec_free(&parser->threads);
}

bool paraver_owns(const char *line)
{
	return !strncasecmp(line + strspn(line, " \t"), MAGIC, strlen(MAGIC));
}

/* These two advance only if they succeed. */
static bool take_number(const char **at, uint64_t *out)
{
	size_t digits = 0;

	for (*out = 0; (unsigned)((*at)[digits] - '0') < 10; digits++)
		*out = 10 * *out + (unsigned)((*at)[digits] - '0');
	if (!digits || digits > DIGITS_MAX)
		return false;
	*at += digits;
	return true;
}

static bool take(const char **at, const char *text)
{
	bool found = !strncmp(*at, text, strlen(text));

	*at += found ? strlen(text) : 0;
	return found;
}

static struct branch *add_branch(struct parser *parser, struct branch *parent,
				 enum paraver_level level, size_t row, char *unlabelled)
{
	static const enum node_kind kinds[] = { NODE_HOST, NODE_PROCESS, NODE_THREAD };
	struct branch *branch =
		builder_branch(parser->builder, parent, kinds[level],
			       paraver_row_label(&parser->labels, level, row) ?: unlabelled);

	free(unlabelled);
	branch->order = (int64_t)row;
	return branch;
}

static struct branch *host_of(struct parser *parser, uint64_t node)
{
	void **slot = index_slot(&parser->hosts, &node, sizeof(node));

	if (!*slot)
		*slot = node ? add_branch(parser, parser->builder->root, PARAVER_NODE, node - 1,
					  mem_format("node %" PRIu64, node))
			     : parser->builder->root;
	return *slot;
}

static bool take_task(struct parser *parser, const char **at, size_t number)
{
	size_t application = parser->applications.n;
	uint64_t threads, node;

	if (!take_number(at, &threads) || !take(at, ":") || !take_number(at, &node) || !threads ||
	    threads > PARAVER_THREADS_MAX - parser->threads.n)
		return false;

	struct branch *task =
		add_branch(parser, host_of(parser, node), PARAVER_TASK, parser->tasks.n,
			   mem_format("task %zu.%zu", application, number));

	*vec_add(&parser->tasks) = (struct range){ parser->threads.n, threads };
	for (size_t i = 1; i <= threads; i++) {
		struct branch *thread =
			add_branch(parser, task, PARAVER_THREAD, parser->threads.n,
				   mem_format("thread %zu.%zu.%zu", application, number, i));

		*vec_add(&parser->threads) = thread;
	}
	return true;
}

static bool take_application(struct parser *parser, const char **at)
{
	uint64_t tasks, communicators;

	if (!take(at, ":") || !take_number(at, &tasks) || !take(at, "("))
		return false;
	*vec_add(&parser->applications) = (struct range){ parser->tasks.n, tasks };
	for (size_t i = 1; i <= tasks; i++)
		if (!take_task(parser, at, i) || !take(at, i < tasks ? "," : ")"))
			return false;
	return !take(at, ",") || take_number(at, &communicators);
}

static bool take_header(struct parser *parser, const char *line)
{
	const char *at = strstr(line, "):");
	uint64_t count;

	if (!at || !take(&at, "):") || !take_number(&at, &parser->end))
		return false;
	parser->unit_ns = take(&at, "_ns") ? 1 : take(&at, "_ms") ? NS_PER_MS : NS_PER_US;
	take(&at, "_us");
	if (!take(&at, ":") || !take_number(&at, &count))
		return false;
	at += strspn(at, "(0123456789,)");
	if (!take(&at, ":") || !take_number(&at, &count))
		return false;
	while (count--)
		if (!take_application(parser, &at))
			return false;
	builder_expect(parser->builder, 0, (double)parser->end * parser->unit_ns);
	return true;
}

/* Only the first two mean the same in every trace. */
static size_t state_of(struct parser *parser, uint64_t number)
{
	if (number < COMMON_STATES && parser->states[number])
		return parser->states[number] - 1;

	CLEANUP(freep) char *unlabelled = mem_format("state %" PRIu64, number);
	const char *name = paraver_state_label(&parser->labels, number)
				   ?: number == 0 ? "Idle"
			      : number == 1       ? "Running"
						  : unlabelled;
	size_t state = builder_state(parser->builder, name, strlen(name), STATE_UNKNOWN);

	if (number < COMMON_STATES)
		parser->states[number] = state + 1;
	return state;
}

static struct branch *thread_at(const struct parser *parser, uint64_t application, uint64_t task,
				uint64_t thread)
{
	if (application - 1 >= parser->applications.n)
		return NULL;

	struct range tasks = parser->applications.at[application - 1];

	if (task - 1 >= tasks.count)
		return NULL;

	struct range threads = parser->tasks.at[tasks.first + task - 1];

	return thread - 1 < threads.count ? parser->threads.at[threads.first + thread - 1] : NULL;
}

static int take_state(struct parser *parser, const char *at, struct error *err)
{
	enum {
		CPU,
		APPLICATION,
		TASK,
		THREAD,
		BEGIN,
		END,
		STATE,
		FIELDS
	};
	uint64_t f[FIELDS];
	size_t count = 0;

	while (count < FIELDS && take(&at, ":") && take_number(&at, &f[count]))
		count++;
	if (count < FIELDS || *at)
		return lines_fail(parser->lines, err,
				  "a state is 1:cpu:application:task:thread:begin:end:state");

	struct branch *thread = thread_at(parser, f[APPLICATION], f[TASK], f[THREAD]);

	if (!thread)
		return lines_fail(parser->lines, err,
				  "the header has no thread %" PRIu64 ".%" PRIu64 ".%" PRIu64,
				  f[APPLICATION], f[TASK], f[THREAD]);
	if (f[END] < f[BEGIN])
		return lines_fail(parser->lines, err, "a state ends before it begins");
	builder_add(parser->builder, thread, state_of(parser, f[STATE]),
		    (double)f[BEGIN] * parser->unit_ns, (double)f[END] * parser->unit_ns, 1);
	return 0;
}

/* The others are events, messages, communicators and comments. */
static int take_record(struct parser *parser, const char *line, struct error *err)
{
	line += strspn(line, " \t");
	if (line[0] == '1' && line[1] == ':')
		return take_state(parser, line + 1, err);
	if (!*line || *line == '#' || (isalnum((unsigned char)*line) && line[1] == ':'))
		return 0;
	return lines_fail(parser->lines, err, "'%.40s' is no Paraver record", line);
}

int paraver_read(struct lines *lines, struct builder *builder, struct error *err)
{
	CLEANUP(parser_release) struct parser parser = { .lines = lines, .builder = builder };
	const char *line;
	size_t length;
	int rc = 0;

	paraver_labels_read(&parser.labels, lines->path);
	while ((line = lines_next(lines, &length)) && !paraver_owns(line))
		continue;
	if (!line || !take_header(&parser, line))
		return lines_fail(lines, err,
				  "the header is malformed, or has more than %d threads",
				  PARAVER_THREADS_MAX);
	while (!rc && !builder_is_full(builder) && (line = lines_next(lines, &length)))
		rc = take_record(&parser, line, err);
	return rc;
}
