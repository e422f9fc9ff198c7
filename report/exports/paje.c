/* A Paje trace: hosts, ranks, processes and threads as containers, each thread's state, and links.
 */
#include <inttypes.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "report/exports/common.h"

/* A string has no escapes, '#' begins a comment, and pj_dump does not quote a comma. */
#define RESERVED "\"#,"

enum paje_event {
	DEFINE_CONTAINER_TYPE,
	DEFINE_STATE_TYPE,
	DEFINE_VALUE,
	CREATE_CONTAINER,
	DESTROY_CONTAINER,
	SET_STATE,
	RESET_STATE,
	DEFINE_LINK_TYPE,
	START_LINK,
	END_LINK,
};

static const struct {
	const char *name, *fields[7];
} events[] = {
	[DEFINE_CONTAINER_TYPE] = { "PajeDefineContainerType",
				    { "Alias string", "Type string", "Name string" } },
	[DEFINE_STATE_TYPE] = { "PajeDefineStateType",
				{ "Alias string", "Type string", "Name string" } },
	[DEFINE_VALUE] = { "PajeDefineEntityValue",
			   { "Alias string", "Type string", "Name string", "Color color" } },
	[CREATE_CONTAINER] = { "PajeCreateContainer",
			       { "Time date", "Alias string", "Type string", "Container string",
				 "Name string" } },
	[DESTROY_CONTAINER] = { "PajeDestroyContainer",
				{ "Time date", "Type string", "Name string" } },
	[SET_STATE] = { "PajeSetState",
			{ "Time date", "Container string", "Type string", "Value string" } },
	[RESET_STATE] = { "PajeResetState", { "Time date", "Container string", "Type string" } },
	[DEFINE_LINK_TYPE] = { "PajeDefineLinkType",
			       { "Alias string", "Type string", "StartContainerType string",
				 "EndContainerType string", "Name string" } },
	[START_LINK] = { "PajeStartLink",
			 { "Time date", "Container string", "Type string", "StartContainer string",
			   "Value string", "Key string" } },
	[END_LINK] = { "PajeEndLink",
		       { "Time date", "Container string", "Type string", "EndContainer string",
			 "Value string", "Key string" } },
};

struct link_end {
	int64_t ns;
	enum paje_event event;
	const struct link *link;
};

struct writer {
	const struct places *places;
	struct index *values; /* their numbers, by name */
	size_t value_count;
	const link_list *links;
	VEC(struct link_end) ends; /* the earliest last */
	FILE *out;
};

static void begin_event(FILE *out, enum paje_event event, int64_t ns)
{
	fprintf(out, "%d %" PRId64 ".%09" PRId64, event, (int64_t)(ns / NS_PER_S),
		(int64_t)(ns % NS_PER_S));
}

static void define_types(const struct writer *writer)
{
	const char *parent = "0";

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		fprintf(writer->out, "%%EventDef %s %zu\n", events[i].name, i);
		for (const char *const *field = events[i].fields; *field; field++)
			fprintf(writer->out, "%%  %s\n", *field);
		fputs("%EndEventDef\n", writer->out);
	}
	for (enum node_kind kind = NODE_HOST; kind <= NODE_THREAD; kind++) {
		const char *name = node_kind_name(kind);

		if (!writer->places->counts[kind])
			continue;
		fprintf(writer->out, "%d %s %s %s\n", DEFINE_CONTAINER_TYPE, name, parent, name);
		parent = name;
	}
	fprintf(writer->out, "%d s %s activity\n", DEFINE_STATE_TYPE, parent);
	if (writer->links->n)
		fprintf(writer->out, "%d l 0 %s %s link\n", DEFINE_LINK_TYPE, parent, parent);
}

/* pj_dump knows a container only by its name, so that holds the names of those above it. */
static void write_path(FILE *out, const struct place *place)
{
	CLEANUP(freep) char *name = export_name(place->name, RESERVED);

	if (place->parent && place->parent->parent) {
		write_path(out, place->parent);
		fputc('/', out);
	}
	fputs(name, out);
}

static void create_containers(const struct writer *writer)
{
	profile_each(place, &writer->places->all) {
		begin_event(writer->out, CREATE_CONTAINER, 0);
		fprintf(writer->out, " c%" PRId64 " %s ", place->order,
			node_kind_name(place->kind));
		if (place->parent)
			fprintf(writer->out, "c%" PRId64 " \"", place->parent->order);
		else
			fputs("0 \"", writer->out);
		write_path(writer->out, place);
		fputs("\"\n", writer->out);
	}
}

/* Hues a golden angle apart stay distinct however many there are. Waiting is paler. */
static size_t value_of(struct writer *writer, const struct segment *segment)
{
	const char *raw = segment_state_name(segment, BY_ACTIVITY);
	void **slot = index_slot(&writer->values, raw, strlen(raw));

	if (*slot)
		return *(size_t *)*slot;

	CLEANUP(freep) char *name = export_name(raw, RESERVED);
	size_t *number = *slot = NEW(size_t);
	double hue = (double)writer->value_count * M_PI * (3 - sqrt(5));
	double depth = segment->kind == STATE_RUNNING ? 0.45 : 0.15;

	*number = writer->value_count++;
	fprintf(writer->out, "%d v%zu s \"%s\" \"", DEFINE_VALUE, *number, name);
	for (int i = 0; i < 3; i++)
		fprintf(writer->out, "%.2f%s", 0.95 - depth + depth * cos(hue + i * 2 * M_PI / 3),
			i < 2 ? " " : "\"\n");
	return *number;
}

static int later_end(const void *left, const void *right)
{
	const struct link_end *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(b->event, a->event);
}

static void list_ends(struct writer *writer)
{
	vec_each(link, writer->links) {
		*vec_add(&writer->ends) = (struct link_end){ link->from_ns, START_LINK, link };
		*vec_add(&writer->ends) = (struct link_end){ link->to_ns, END_LINK, link };
	}
	vec_sort(&writer->ends, later_end);
}

static void write_ends(struct writer *writer, int64_t until_ns)
{
	while (writer->ends.n && writer->ends.at[writer->ends.n - 1].ns <= until_ns) {
		const struct link_end *end = &writer->ends.at[--writer->ends.n];
		const struct link *link = end->link;
		const struct thread *thread = end->event == START_LINK ? link->from : link->to;

		begin_event(writer->out, end->event, end->ns);
		fprintf(writer->out, " 0 l c%" PRId64 " %s k%td\n",
			writer->places->of_thread.at[thread->index]->order, link_name(link),
			link - writer->links->at);
	}
}

static void write_segment(void *context, const struct segment *segment)
{
	struct writer *writer = context;
	size_t value = segment->component ? value_of(writer, segment) : 0;

	write_ends(writer, segment->start_ns);
	begin_event(writer->out, segment->component ? SET_STATE : RESET_STATE, segment->start_ns);
	fprintf(writer->out, " c%" PRId64 " s",
		writer->places->of_thread.at[segment->thread->index]->order);
	if (segment->component)
		fprintf(writer->out, " v%zu", value);
	fputc('\n', writer->out);
}

static int write_paje(const struct export_job *job, struct error *err)
{
	CLEANUP(trace_source_release) struct trace_source source = { 0 };
	struct writer writer = { .places = &source.places,
				 .links = &source.links,
				 .out = job->out };
	int rc = trace_source_load(&source, job, false, err);

	if (rc < 0)
		return rc;
	define_types(&writer);
	create_containers(&writer);
	list_ends(&writer);
	rc = spool_drain(source.spool, write_segment, &writer, err);
	write_ends(&writer, INT64_MAX);
	for (size_t i = source.places.all.n; i-- > 0;) {
		begin_event(job->out, DESTROY_CONTAINER, spool_end(source.spool));
		fprintf(job->out, " %s c%zu\n", node_kind_name(source.places.all.at[i]->kind), i);
	}
	index_free(&writer.values, free);
	vec_free(&writer.ends);
	return rc;
}

const struct export_format paje_export = {
	.name = "paje",
	.write = write_paje,
};
