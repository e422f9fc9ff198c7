/* One ring for each CPU, read as a single stream in time order. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct perf_decoder;
struct ring_plan;
struct rings;

/* Maps a ring on each descriptor, and shrinks the plan until locked memory allows it. */
int rings_map(const int *fds, struct ring_plan *plan, struct rings **out);

/*
 * Is readable when a ring that is smaller than was wanted is half full, and should be drained at
 * once; -1 if there is no such ring. Call rings_rearm when it is.
 */
int rings_alarm_fd(const struct rings *rings);
void rings_rearm(const struct rings *rings);

/* Accepts NULL. */
void rings_unmap(struct rings *rings);

/* Hands over each record up to until_ns with its ring's index. Makes no system call. */
void rings_drain(struct rings *rings, struct perf_decoder *decoder, uint64_t until_ns,
		 void (*take)(const void *record, size_t ring, void *context), void *context);
