/* Which events to try to open: the defaults, and what -e names. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "sampler/perf/cpus.h"

struct error;
struct preset;

struct planned_event {
	char *name;
	struct perf_event_attr attr; /* what to count; how to sample it is left open */
	unsigned weight;             /* what each occurrence counts as; 0 for an empty preset */
	const struct core_pmu *kind; /* the one kind of core that it is for; NULL for all */
	const struct preset *preset; /* that it is part of, or NULL */
	bool requested;              /* by the user, who must be told if it does not open */
	bool follower;               /* in a group with the event before it */
};

/* The first is task-clock. */
typedef VEC(struct planned_event) event_plan;

/*
 * `list` is -e's, or NULL. `counters` adds the default hardware events. Returns -EINVAL if the list
 * is wrong. Free the plan in either case. It points into `cpus`.
 */
int event_plan_make(event_plan *plan, const char *list, bool counters, const struct cpus *cpus,
		    struct error *err);

void event_plan_free(event_plan *plan);

/* The presets that were asked for, with commas between. The caller frees it. */
char *event_plan_presets(const event_plan *plan);

/* Appends to such a list. */
void event_list_add(char **list, const char *name);

/* Encodes one of libpfm4's names, or rNNN, for user mode. Returns -EINVAL if it is neither. */
int event_encode(const char *name, struct perf_event_attr *attr, struct error *err);

/* Whether it happens only in kernel mode, so that counting user mode would always give 0. */
bool event_is_kernel_only(const struct perf_event_attr *attr);
