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
 * Starts a thread that moves the records of a ring that is filling up into memory, so that none is
 * lost while the caller is busy. Where no thread can be had, the rings are read as before.
 */
void rings_start_pump(struct rings *rings);

/* Accepts NULL. */
void rings_unmap(struct rings *rings);

/*
 * Hands over each record up to until_ns with its ring's index. The rings are emptied first, so
 * `take` may be slow.
 */
void rings_drain(struct rings *rings, struct perf_decoder *decoder, uint64_t until_ns,
		 void (*take)(const void *record, size_t ring, void *context), void *context);
