/*
 * The call that a blocked thread is in, where no shim can tell: the innermost one on its stack that
 * leads from one object to another. It gets a site like any other, at which no call is counted.
 */
#pragma once

#include <stdint.h>

struct peek;
struct perf_sample;
struct run;
struct task;

/* A run's. All zeroes is a new one. */
struct waiting_calls {
	struct index *symbols; /* by object */
	struct index *sites;   /* by the two frames, and the kind of wait */
};

/* A site, or 0 if the stack shows no such call. `stack` has only native frames. */
uint32_t waiting_call_find(struct run *run, const struct task *task,
			   const struct perf_sample *stack, const struct peek *peek);

void waiting_calls_free(struct waiting_calls *calls);
