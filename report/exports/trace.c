/* The Trace Event Format, which Perfetto and Chrome read: a complete event for each segment. */
#include <inttypes.h>
#include <jansson.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/symbols/demangle.h"
#include "report/exports/common.h"
#include "report/page/names.h"

struct writer {
	const struct places *places;
	struct index *descriptions;
	FILE *out;
};

/* A JSON string, for the caller to free. */
static char *quoted(const char *text)
{
	CLEANUP(freep) char *valid = name_utf8(text);
	json_auto_t *string = json_string(valid);

	return json_dumps(string, JSON_ENCODE_ANY);
}

/* Two hosts may use one id, so those of several are numbered anew. The names keep the real ones. */
static void write_ids(const struct writer *writer, const struct place *thread)
{
	bool real = writer->places->counts[NODE_HOST] == 1;

	fprintf(writer->out, "\"pid\":%" PRId64 ",\"tid\":%" PRId64,
		real ? thread->thread->pid : thread->parent->order,
		real ? thread->thread->tid : thread->order);
}

static void write_name(const struct writer *writer, const struct place *thread, const char *what,
		       const char *name, bool first)
{
	CLEANUP(freep) char *text = quoted(name);

	fprintf(writer->out, "%s\n{\"ph\":\"M\",\"name\":\"%s\",", first ? "" : ",", what);
	write_ids(writer, thread);
	fprintf(writer->out, ",\"args\":{\"name\":%s}}", text);
}

static void write_names(const struct writer *writer)
{
	const struct place *process = NULL;

	profile_each(place, &writer->places->all) {
		if (!place->thread || !place->parent)
			continue;
		if (place->parent != process) {
			const struct place *rank = place_above(place, NODE_RANK);
			CLEANUP(freep)
			char *name = rank ? mem_format("%s on %s: %s", rank->name,
						       rank->parent->name, place->parent->name)
					  : mem_string(place->parent->name);

			write_name(writer, place, "process_name", name, !process);
			process = place->parent;
		}
		write_name(writer, place, "thread_name", place->name, false);
	}
}

/* The part of an event that says what was done, up to the last of its arguments. */
static char *describe(const struct segment *segment)
{
	bool running = segment->kind == STATE_RUNNING;
	CLEANUP(freep)
	char *what = segment->function ? demangle(segment->function, DEMANGLE_SHORT)
				       : mem_string(segment->component->name);
	CLEANUP(freep)
	char *label = mem_format("%s%s%s", running ? "" : segment_state_name(segment, BY_STATE),
				 running ? "" : " ", what);
	CLEANUP(freep) char *name = quoted(label);
	CLEANUP(freep) char *component = quoted(segment->component->name);

	return mem_format("\"name\":%s,\"cat\":\"%s\",\"args\":{\"component\":%s", name,
			  state_kind_name(segment->kind), component);
}

static void write_microseconds(FILE *out, const char *key, int64_t ns)
{
	fprintf(out, ",\"%s\":%" PRId64 ".%03d", key, ns / 1000, (int)(ns % 1000));
}

static void write_segment(void *context, const struct segment *segment)
{
	struct writer *writer = context;
	const uintptr_t key[] = { (uintptr_t)segment->component, (uintptr_t)segment->function,
				  segment->kind };

	if (!segment->component)
		return;

	void **description = index_slot(&writer->descriptions, key, sizeof(key));

	*description = *description ?: describe(segment);
	fputs(",\n{\"ph\":\"X\",", writer->out);
	write_ids(writer, writer->places->of_thread.at[segment->thread->index]);
	write_microseconds(writer->out, "ts", segment->start_ns);
	write_microseconds(writer->out, "dur", segment->end_ns - segment->start_ns);
	fprintf(writer->out, ",%s,\"timing\":\"%s\"}}", (char *)*description,
		timing_name(segment->exact ? TIMING_EXACT : TIMING_ESTIMATED));
}

static int write_trace(const struct export_job *job, struct error *err)
{
	CLEANUP(trace_source_release) struct trace_source source = { 0 };
	struct writer writer = { .places = &source.places, .out = job->out };
	int rc = trace_source_load(&source, job, true, err);

	if (rc < 0)
		return rc;
	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", job->out);
	write_names(&writer);
	rc = spool_drain(source.spool, write_segment, &writer, err);
	fputs("\n]}\n", job->out);
	index_free(&writer.descriptions, free);
	return rc;
}

const struct export_format trace_export = {
	.name = "trace",
	.write = write_trace,
};
