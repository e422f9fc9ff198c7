/* The Trace Event Format, which Perfetto and Chrome read: a complete event for each segment. */
#include <inttypes.h>
#include <jansson.h>
#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/symbols/demangle.h"
#include "report/exports/common.h"
#include "report/page/names.h"

struct writer {
	const struct places *places;
	struct index *descriptions;
	bool *used; /* by a stack's index */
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
	if (stack_has_callers(segment->stack))
		fprintf(writer->out, ",\"sf\":\"%zu.0\"", segment->stack->index);
	for (const struct stack *at = stack_has_callers(segment->stack) ? segment->stack : NULL;
	     at && !writer->used[at->index]; at = at->caller)
		writer->used[at->index] = true;
	fprintf(writer->out, ",%s,\"timing\":\"%s\"}}", (char *)*description,
		timing_name(segment->exact ? TIMING_EXACT : TIMING_ESTIMATED));
}

/* A flow event at each end, which belongs to the segment around it. */
static void write_links(const struct writer *writer, const link_list *links)
{
	for (size_t i = 0; i < 2 * links->n; i++) {
		const struct link *link = &links->at[i / 2];
		bool ends = i % 2;

		fprintf(writer->out, ",\n{\"ph\":%s,\"id\":%zu,\"cat\":\"link\",\"name\":\"%s\",",
			ends ? "\"f\",\"bp\":\"e\"" : "\"s\"", i / 2, link_name(link));
		write_ids(writer,
			  writer->places->of_thread.at[(ends ? link->to : link->from)->index]);
		write_microseconds(writer->out, "ts", ends ? link->to_ns : link->from_ns);
		fputc('}', writer->out);
	}
}

/* A frame's id is its stack's number and, after a dot, how many frames are inlined into it there.
 */
static void write_frames(FILE *out, const struct stack *stack, bool first)
{
	const struct location *location = stack->location;
	size_t count = MAX(location->frames.n, 1);
	CLEANUP(freep) char *component = quoted(location->function->component->name);

	for (size_t i = 0; i < count; i++) {
		CLEANUP(freep)
		char *function = demangle(i + 1 < count ? location->frames.at[i].function
							: location->function->name,
					  DEMANGLE_SHORT);
		CLEANUP(freep) char *name = quoted(function);

		fprintf(out, "%s\n\"%zu.%zu\":{\"name\":%s,\"category\":%s", first && !i ? "" : ",",
			stack->index, i, name, component);
		if (i + 1 < count)
			fprintf(out, ",\"parent\":\"%zu.%zu\"", stack->index, i + 1);
		else if (stack->caller)
			fprintf(out, ",\"parent\":\"%zu.0\"", stack->caller->index);
		fputc('}', out);
	}
}

static int write_trace(const struct export_job *job, struct error *err)
{
	CLEANUP(trace_source_release) struct trace_source source = { 0 };
	struct writer writer = { .places = &source.places, .out = job->out };
	int rc = trace_source_load(&source, job, true, err);

	if (rc < 0)
		return rc;
	CLEANUP(freep)
	bool *used = writer.used = mem_zeroed(source.profile->stacks.n, sizeof(*used));
	size_t written = 0;

	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", job->out);
	write_names(&writer);
	rc = spool_drain(source.spool, write_segment, &writer, err);
	write_links(&writer, &source.links);
	fputs("\n],\"stackFrames\":{", job->out);
	profile_each(stack, &source.profile->stacks)
		if (used[stack->index])
			write_frames(job->out, stack, !written++);
	fputs("\n}}\n", job->out);
	index_free(&writer.descriptions, free);
	return rc;
}

const struct export_format trace_export = {
	.name = "trace",
	.write = write_trace,
};
