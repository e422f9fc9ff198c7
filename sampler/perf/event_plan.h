/* Which events to try to open: the defaults, and what -e names. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "lib/base/vec.h"

struct error;

struct planned_event {
	char *name;
	struct perf_event_attr attr; /* what to count; how to sample it is left open */
	unsigned weight;             /* what each occurrence counts as */
	bool requested;              /* by the user, who must be told if it does not open */
	bool follower;               /* in a group with the event before it */
};

/* The first is task-clock. */
typedef VEC(struct planned_event) event_plan;

/* `list` is -e's, or NULL. Returns -EINVAL if it is wrong. Free the plan in either case. */
int event_plan_make(event_plan *plan, const char *list, struct error *err);

void event_plan_free(event_plan *plan);

/* Encodes one of libpfm4's names, or rNNN, for user mode. Returns -EINVAL if it is neither. */
int event_encode(const char *name, struct perf_event_attr *attr, struct error *err);

/* Whether it happens only in kernel mode, so that counting user mode would always give 0. */
bool event_is_kernel_only(const struct perf_event_attr *attr);
