/*
 * What the devices ran, and what keeps them or the host from working. Figures are averaged over the
 * selected runs, and summed over processes.
 */
#pragma once

#include "lib/analysis/waits/waits.h"
#include "lib/profile/operations.h"

/* One kernel, or one kind of copy, that one line issued to one device. */
struct launch_total {
	enum operation_kind kind;
	const char *name, *device;
	const struct site *site;
	spot_list path; /* that issued the most of its time */
	double count, total_ns, max_ns, queued_ns, call_ns;
	double awaited_ns; /* its part of the time in which the host waited for devices */
	double bytes;      /* NAN if unknown */
};

struct device_total {
	const char *name;
	size_t lanes;
	double kernel_ns, copy_ns;
	double busy_ns;          /* with either on any lane */
	double starved_ns;       /* between its first work and its last, with none issued */
	double critical_copy_ns; /* that the end of the run waited for */

	/* What the issuing threads mostly did while it starved: work, or else a wait. */
	const struct activity *starving_work; /* may be NULL */
	const struct site *starving_wait;     /* likewise */
	const struct stack *starving_stack;   /* likewise */
};

/*
 * Something that costs wall time. With `waits`, the host waits for a device; with only `device`,
 * that starves; with only `launch`, a kernel is too small; with both, copies take longest.
 */
struct device_trouble {
	double wall_ns;
	const struct wait_group *waits;
	const struct device_total *device;
	const struct launch_total *launch;
};

/* It points into its history. All zeroes is an empty one. */
struct devices {
	VEC(struct launch_total *) launches; /* each list has the longest first */
	VEC(struct device_total *) devices;
	VEC(struct device_trouble) troubles;
	double folded; /* the share of the operations that are known only as sums */
};

void devices_analyse(struct devices *devices, const struct history *history);
/* After that: fills `troubles`. */
void devices_find_troubles(struct devices *devices, const struct profile *profile,
			   const struct waits *waits);
void devices_release(struct devices *devices);

/* That part, for each of a run's stints. An array for the caller to free. */
double *devices_share_waits(const struct run *run, const stint_list *stints);

/* A stretch of a lane, for a picture: one operation, or several that are too brief to draw. */
struct lane_block {
	const struct thread *lane;
	const struct function *function; /* that had most of it */
	double from_ns, to_ns;           /* from the start of the run, or of the job */
	double busy_ns;
	bool is_one;
};

typedef VEC(struct lane_block) lane_block_list;

/* Of the first selected run of each part, by lane and then by time. */
void devices_draw(const struct profile *profile, lane_block_list *blocks);

/* The frames that lead to a call. `stack` may be NULL. */
void devices_path(const struct site *site, const struct stack *stack, spot_list *path);
