/*
 * A Paraver trace of one application, whose tasks are the processes, with the .pcf and .row that
 * name its parts. States keep Paraver's usual numbers, an event gives the component, and a link is
 * a communication.
 */
#include <inttypes.h>
#include <time.h>

#include "lib/base/util.h"
#include "report/exports/common.h"

#define COMPONENT_EVENT 90000001

/* 0 is idle, which is what Paraver shows where a thread has no record. */
static const struct {
	int number;
	const char *name, *colour;
} states[] = {
	[STATE_RUNNING] = { 1, "Running", "0,0,255" },
	[STATE_PREEMPTED] = { 7, "Preempted", "255,255,0" },
	[STATE_LOCK_WAIT] = { 5, "Synchronization", "179,0,0" },
	[STATE_IO_WAIT] = { 12, "I/O", "172,174,41" },
	[STATE_SLEEP] = { 15, "Sleeping", "192,224,0" },
	[STATE_BLOCKED] = { 9, "Blocked", "0,162,0" },
};

struct writer {
	const struct trace_source *source;
	VEC(struct segment) instant; /* the segments that begin at one time */
	size_t links_written;
	FILE *out;
};

/* The CPU is 0, for none: a recording does not say which one a thread ran on. */
static void write_place(const struct writer *writer, const struct thread *of, int64_t ns)
{
	const struct place *thread = writer->source->places.of_thread.at[of->index];

	fprintf(writer->out, ":0:1:%zu:%" PRId64 ":%" PRId64, thread->parent->number + 1,
		thread->order - thread->parent->order, ns);
}

static void begin_record(const struct writer *writer, int type, const struct segment *segment)
{
	fprintf(writer->out, "%d", type);
	write_place(writer, segment->thread, segment->start_ns);
}

/* Each end has a logical time and a physical one, which are the same. The tag is its kind. */
static void write_links(struct writer *writer, int64_t until_ns)
{
	const link_list *links = &writer->source->links;

	while (writer->links_written < links->n &&
	       links->at[writer->links_written].from_ns <= until_ns) {
		const struct link *link = &links->at[writer->links_written++];

		fputc('3', writer->out);
		write_place(writer, link->from, link->from_ns);
		fprintf(writer->out, ":%" PRId64, link->from_ns);
		write_place(writer, link->to, link->to_ns);
		fprintf(writer->out, ":%" PRId64 ":%" PRId64 ":%d\n", link->to_ns,
			link_kind(link) >= LINK_ARRIVAL ? 0 : link->operation->sum.bytes,
			link_kind(link));
	}
}

/* Records of one time go by falling type. */
static void write_instant(struct writer *writer)
{
	if (writer->instant.n)
		write_links(writer, writer->instant.at[0].start_ns);
	vec_each(segment, &writer->instant) {
		begin_record(writer, 2, segment);
		fprintf(writer->out, ":%d:%zu\n", COMPONENT_EVENT,
			segment->component ? segment->component->index + 1 : 0);
	}
	vec_each(segment, &writer->instant) {
		if (!segment->component)
			continue;
		begin_record(writer, 1, segment);
		fprintf(writer->out, ":%" PRId64 ":%d\n", segment->end_ns,
			states[segment->kind].number);
	}
	writer->instant.n = 0;
}

static void take_segment(void *context, const struct segment *segment)
{
	struct writer *writer = context;

	if (writer->instant.n && writer->instant.at[0].start_ns != segment->start_ns)
		write_instant(writer);
	*vec_add(&writer->instant) = *segment;
}

/* A place's first thread follows it, after those between. */
static int64_t cpus_of(const struct trace_source *source, const struct place *host)
{
	struct place *const *at = &source->places.all.at[host->order];

	while (!(*at)->thread)
		at++;

	int64_t cpus = source->profile->runs.at[(*at)->thread->run]->start.cpus;

	return cpus > 0 && cpus <= UINT16_MAX ? cpus : 1;
}

static size_t threads_of(const struct places *places, const struct place *process)
{
	size_t end = (size_t)process->order + 1;

	while (end < places->all.n && places->all.at[end]->parent == process)
		end++;
	return end - (size_t)process->order - 1;
}

static void write_header(const struct trace_source *source, FILE *out)
{
	const struct places *places = &source->places;
	time_t start = source->profile->runs.at[0]->start.realtime_ns / NS_PER_S;
	char date[64];

	strftime(date, sizeof(date), "%d/%m/%Y at %H:%M", localtime(&start));
	fprintf(out, "#Paraver (%s):%" PRId64 "_ns:%zu", date, spool_end(source->spool),
		places->counts[NODE_HOST]);
	profile_each(place, &places->all)
		if (place->kind == NODE_HOST)
			fprintf(out, "%c%" PRId64, place->number ? ',' : '(',
				cpus_of(source, place));
	fprintf(out, "):1:%zu", places->counts[NODE_PROCESS]);
	profile_each(place, &places->all)
		if (place->kind == NODE_PROCESS)
			fprintf(out, "%c%zu:%zu", place->number ? ',' : '(',
				threads_of(places, place),
				place_above(place, NODE_HOST)->number + 1);
	fputs(")\n", out);
}

static void write_pcf(const struct trace_source *source, FILE *out)
{
	fputs("DEFAULT_OPTIONS\n\nLEVEL THREAD\nUNITS NANOSEC\nLOOK_BACK 100\nSPEED 1\n"
	      "FLAG_ICONS ENABLED\nNUM_OF_STATE_COLORS 1000\nYMAX_SCALE 37\n\n\n"
	      "DEFAULT_SEMANTIC\n\nTHREAD_FUNC State As Is\n\n\nSTATES\n0 Idle\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		fprintf(out, "%d %s\n", states[i].number, states[i].name);
	fputs("\n\nSTATES_COLOR\n0 {117,195,255}\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		fprintf(out, "%d {%s}\n", states[i].number, states[i].colour);
	fprintf(out, "\n\nEVENT_TYPE\n0 %d Component\nVALUES\n0 End\n", COMPONENT_EVENT);
	profile_each(component, &source->profile->all_components) {
		CLEANUP(freep) char *name = export_name(component->name, "#");

		fprintf(out, "%zu %s\n", component->index + 1, name);
	}
	fputs("\n\n", out);
}

static void write_level(const struct places *places, const char *level, enum node_kind kind,
			FILE *out)
{
	fprintf(out, "LEVEL %s SIZE %zu\n", level, places->counts[kind]);
	profile_each(place, &places->all) {
		if (place->kind != kind)
			continue;

		const struct place *rank = place_above(place, NODE_RANK);
		CLEANUP(freep)
		char *whole =
			mem_format("%s%s%s", rank ? rank->name : "", rank ? "/" : "", place->name);
		CLEANUP(freep) char *name = export_name(whole, "");

		fprintf(out, "%s\n", name);
	}
	fputc('\n', out);
}

static void write_row(const struct trace_source *source, FILE *out)
{
	write_level(&source->places, "NODE", NODE_HOST, out);
	write_level(&source->places, "TASK", NODE_PROCESS, out);
	write_level(&source->places, "THREAD", NODE_THREAD, out);
}

static int write_paraver(const struct export_job *job, struct error *err)
{
	CLEANUP(trace_source_release) struct trace_source source = { 0 };
	struct writer writer = { .source = &source, .out = job->out };
	int rc = trace_source_load(&source, job, false, err);

	if (rc < 0)
		return rc;
	write_header(&source, job->out);
	rc = spool_drain(source.spool, take_segment, &writer, err);
	write_instant(&writer);
	write_links(&writer, INT64_MAX);
	vec_free(&writer.instant);
	write_pcf(&source, job->beside[0]);
	write_row(&source, job->beside[1]);
	return rc;
}

const struct export_format paraver_export = {
	.name = "paraver",
	.suffix = ".prv",
	.beside = { ".pcf", ".row" },
	.write = write_paraver,
};
