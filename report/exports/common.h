/* What the formats share. */
#pragma once

#include "lib/analysis/hot/flames.h"
#include "lib/analysis/overview/places.h"
#include "lib/analysis/overview/spool.h"
#include "lib/profile/operations.h"
#include "report/exports/export.h"

/* A name as UTF-8 on one line, with \xNN for each byte of `reserved`. For the caller to free. */
char *export_name(const char *name, const char *reserved);

/* Tells the user of a profile's warnings, which the formats have no place for. */
void export_warn(const struct profile *profile);

/* For stacks: what a variant selects. */
enum stack_time {
	STACKS_CPU,
	STACKS_OFF_CPU,
	STACKS_WALL,
	STACKS_ACTIVE, /* wall, less the waiting that did not lengthen the run */
	STACK_TIMES
};

extern const char *const stack_time_names[STACK_TIMES];

/* All zeroes is an empty one. */
struct stack_source {
	bool by_line; /* set it before loading */
	const struct profile *profile;
	struct flames flames;
	enum stack_time chosen;
};

/* Fails if the variant is unknown, or names a time that was not measured. */
int stack_source_load(struct stack_source *source, const struct export_job *job, struct error *err);
void stack_source_release(struct stack_source *source);

/* Whether a time was measured. */
bool stack_source_has(const struct stack_source *source, enum stack_time time);

/* A frame's own time, in whole nanoseconds or periods. */
uint64_t frame_time(const struct flame *frame, enum stack_time time);

/* As people read it, for the caller to free. */
char *frame_name(const struct flame *frame);

/* For traces: every thread's segments and its place. All zeroes is an empty one. */
struct trace_source {
	struct profile *profile;
	struct spool *spool;
	struct places places;
	link_list links; /* between those places, by their start, and in the segments' time */
};

int trace_source_load(struct trace_source *source, const struct export_job *job, bool functions,
		      struct error *err);
void trace_source_release(struct trace_source *source);

/* Paraver has these numbers as tags. The last four are in the order of enum idle_end. */
enum link_kind {
	LINK_LAUNCH,
	LINK_WAKE,
	LINK_MESSAGE,
	LINK_ARRIVAL,
	LINK_TASK,
	LINK_TASKWAIT,
	LINK_BARRIER,
	LINK_FORK,
};

enum link_kind link_kind(const struct link *link);

/* "launch" */
const char *link_name(const struct link *link);
