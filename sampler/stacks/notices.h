/* What the shims tell of their processes for unwinding: return stubs, and without perf, maps. */
#pragma once

#include "interpose/shared/captures.h"
#include "lib/base/vec.h"

struct run;
struct tasks;

/* All zeroes is a new one. */
struct notices {
	uint64_t last_read, last_seen;
	VEC(struct arena_notice) pending; /* by time, which is in nanoseconds here */
	size_t next;
	VEC(uint32_t) pids; /* whose maps came from notices */
	size_t pids_swept;
};

void notices_collect(struct notices *notices, struct run *run, struct tasks *tasks);
void notices_catch_up(struct notices *notices, struct run *run, int64_t time_ns);

/* Without perf: tells of generated code, as no notice does. */
void notices_add_generated(struct run *run, uint32_t pid, uint64_t start, uint64_t end);

/* Without perf, code at an address that no notice covers is taken to be generated. */
void notices_cover(struct run *run, uint32_t pid, uint64_t address);

void notices_free(struct notices *notices);
