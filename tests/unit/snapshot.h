/* Samples of the test's own threads, for the unwinder and for libdw as its oracle. */
#pragma once

#include <ucontext.h>

#include "lib/unwind/unwind.h"

#define SNAPSHOT_BYTES 32768

struct snapshot {
	uint32_t tid, size;
	uint64_t registers[UNWIND_PC + 32]; /* by perf's numbers */
	uint8_t stack[SNAPSHOT_BYTES];
};

/* Safe in a signal handler. */
void snapshot_take(struct snapshot *snapshot, const ucontext_t *context);

/* One that knows this process's maps. */
struct unwinder *snapshot_unwinder(void);

struct perf_sample snapshot_unwind(struct unwinder *unwinder, const struct snapshot *snapshot);

/* libdw's chain, of at most UNWIND_FRAMES_MAX. Returns its length. */
size_t snapshot_ask_libdw(const struct snapshot *snapshot, uint64_t *chain);

/* How many of the chain's frames are in a function, which libdw names. */
size_t snapshot_frames_in(const struct perf_sample *sample, const char *function);
