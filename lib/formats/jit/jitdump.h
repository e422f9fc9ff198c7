/* The parts of perf's jitdump format that name code. Fields are in the writer's byte order. */
#pragma once

#include <stdint.h>

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_VERSION 1
#define JITDUMP_CPU_CLOCK 1 /* a flag: times are the CPU's counter, not CLOCK_MONOTONIC */

struct jitdump_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

enum jitdump_kind {
	JITDUMP_LOAD,
	JITDUMP_MOVE,
};

struct jitdump_prefix {
	uint32_t kind, size; /* of the whole record */
	uint64_t time;
};

/* Then the name with a NUL, and then a copy of the code. */
struct jitdump_load {
	uint32_t pid, tid;
	uint64_t vma, address, size, index;
};

struct jitdump_move {
	uint32_t pid, tid;
	uint64_t vma, old_address, address, size, index;
};
