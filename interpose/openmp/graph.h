/*
 * What the files of the OpenMP adapter share. The graph of tasks is never kept: each task carries
 * the longest path that leads to it, and threads send only sums by construct.
 */
#pragma once

#include <sched.h>
#include <stddef.h>

#include "interpose/adapters/adapter.h"

/* paths.c */

#define PATH_PARTS 12 /* beyond so many constructs, the least goes to the first, its region */

/* A chain of work in which each piece had to follow the last. Times are the shim's clock's. */
struct path {
	uint64_t length;
	uint64_t parts[PATH_PARTS];
	uint16_t constructs[PATH_PARTS];
	uint16_t count;
};

void path_extend(struct path *path, uint16_t construct, uint64_t time);

/* What some tasks must pass before others: it keeps the longest path to have reached it. */
struct gate {
	uint32_t users;
	bool locked;
	uint16_t construct; /* of the task with that path */
	uint64_t latest;    /* the stamp of the last to have reached it */
	struct path path;
	struct gate *outer; /* of a taskgroup, the one around it */
};

/* All of these accept a NULL gate, which is what there is without memory. */
struct gate *gate_new(void);
struct gate *gate_share(struct gate *gate);
void gate_release(struct gate *gate);
void gate_reach(struct gate *gate, const struct path *path, uint16_t construct);
uint16_t gate_pass(struct gate *gate, struct path *path); /* returns its construct, or 0 */

static inline void gate_stamp(struct gate *gate, uint64_t stamp)
{
	if (gate)
		__atomic_store_n(&gate->latest, stamp, __ATOMIC_RELAXED);
}

static inline uint64_t gate_latest(const struct gate *gate)
{
	return gate ? __atomic_load_n(&gate->latest, __ATOMIC_RELAXED) : 0;
}

/* One `depend` item of a task's. */
struct need {
	struct gate *before, *after;
};

/* The latest tasks to have named each address, among the children of one task. */
struct addresses;

/* Tasks that name an address with one `sharing`, other than 0, need not wait for each other. */
struct need addresses_order(struct addresses **addresses, const void *address, int sharing);
void addresses_free(struct addresses **addresses);

/* tallies.c */

#define TALLIES 16 /* of a thread; with one more, all are sent */

struct tally {
	uint16_t kind, construct, peer;
	uint64_t count, total, longest, since;
};

struct tallies {
	uint64_t thread; /* origin_thread(), of the one that began the region */
	uint64_t sent;
	struct tally at[TALLIES];
};

/* Of the call in progress, which `code` stands for; 0 if there is no room, or no recording. */
uint16_t construct_of(const void *code, uint16_t region, const char *name, uint64_t now);

/* With its origin and its name. */
struct arena_operation construct_operation(uint16_t construct);

void tallies_add(struct tallies *tallies, enum arena_operation_kind kind, uint16_t construct,
		 uint16_t peer, uint64_t time, uint64_t now);
void tallies_send(struct tallies *tallies);
void tallies_send_if_due(struct tallies *tallies, uint64_t now);

/* idling.c */

/* A stamp is an instant and a thread's place in its team, in one word; or 0 for none. */
uint64_t stamp_of(uint32_t member, uint64_t now);
uint32_t stamp_member(uint64_t stamp);
uint64_t stamp_time(uint64_t stamp, uint64_t now);
uint64_t stamp_later(uint64_t a, uint64_t b);

struct idler {
	uint64_t thread;              /* origin_thread(), or 0 if it is unknown */
	uint64_t told;                /* the end of its last stretch that was told of */
	uint64_t untold, untold_time; /* since then */
};

struct stretch {
	uint16_t construct; /* that it was in */
	enum arena_idle_end end;
	uint64_t since;
	uint64_t waker, wake; /* a thread, or 0; and when it acted */
};

void idling_open(void);
/* If not, the stretch is added to the untold. */
bool idling_is_due(struct idler *idler, uint64_t since, uint64_t now);
void idling_tell(struct idler *idler, const struct stretch *stretch, uint64_t now);
