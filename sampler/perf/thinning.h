/*
 * Keeps fewer of a thread's clock samples once it has many, each with the periods of those left
 * out. The kernel cannot be asked to take fewer: PERF_EVENT_IOC_PERIOD changes one event and not
 * the copies that threads have inherited, and a longer period would hide every thread shorter than
 * it.
 */
#pragma once

#include "lib/formats/perfdata/event.h"

/* All zeroes is an empty one. */
struct thinning {
	struct thinned_thread *threads;
	uint64_t left_out;
};

/* For a clock sample. False if it is left out; else its period may have grown. */
bool thinning_keep(struct thinning *thinning, struct perf_item *item);

/* The thread has ended. */
void thinning_forget(struct thinning *thinning, uint32_t tid);

void thinning_free(struct thinning *thinning);
