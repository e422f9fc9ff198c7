/*
 * What runtimes did for a run's threads, beyond those threads: its timeline's operations. A device
 * has a lane, which is a `struct thread`, for each operation that it ran at once.
 */
#pragma once

#include "lib/profile/timeline.h"

/* No real instant or duration reaches this, so a few of them can be added. */
#define OPERATION_NS_MAX ((int64_t)1 << 60)

/* Longer operations always stay single, so only briefer ones say anything of the sums. */
#define OPERATION_BRIEF_NS 1000000

/* A stretch of a device's lane that one operation has. */
struct stint {
	const struct operation *operation;
	int64_t issue_ns, start_ns, end_ns;
};

typedef VEC(struct stint) stint_list;

/*
 * The stints of a run's selected range and threads, by lane and then by time. They never overlap on
 * a lane. A sum is spread evenly over the time that was free, so only its amount is measured.
 */
void operations_lay(const struct run *run, stint_list *stints);

/* A launch, a message, or the end of something that a thread was waiting for. */
struct link {
	const struct thread *from, *to;
	int64_t from_ns, to_ns;
	const struct operation *operation; /* that was launched; or the wait */
};

typedef VEC(struct link) link_list;

/* Appends those of the single operations that lie wholly in the selection. */
void operations_link(const struct run *run, link_list *links);

/* The share of it that counts in the selection. A single one counts wholly or not at all. */
double operation_share(const struct run *run, const struct operation *operation);

/* Whether it is a call that each of its parties can leave only once all have come. */
bool operation_is_meeting(const struct operation *operation);

bool run_passes_messages(const struct run *run);

/*
 * How far the job's clock is ahead of a part's, which may be NULL. Where there are messages, they
 * have corrected it. The difference of two cannot overflow.
 */
static inline int64_t part_clock_ns(const struct job_part *part)
{
	int64_t ns = part ? add_saturating(part->realtime_ns, -(part->start_ns & INT64_MAX)) : 0;

	return ns % (3 * OPERATION_NS_MAX);
}

/* Of a component. No thread has time in those. */
static inline bool names_devices(const char *name)
{
	return !strcmp(name, COMPONENT_DEVICE) || !strcmp(name, COMPONENT_COPY);
}

static inline bool operation_is_sum(const struct operation *operation)
{
	return operation->sum.count > 1;
}

static inline bool operation_is_wait(const struct operation *operation)
{
	return operation->sum.kind == OPERATION_DEVICE_WAIT;
}
