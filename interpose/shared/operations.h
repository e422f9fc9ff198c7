/*
 * The part of the arena that the adapters write: a ring of operations, which all processes share.
 * docs/internals/adapters.md has the whole road.
 */
#pragma once

#include <stdint.h>

/* The file name of the shim, and of each adapter, begins so. */
#define OWN_FILE_PREFIX "libscaler-"

/* So many of the latest stacks of origins can still be referred to. */
#define ORIGIN_STACKS 65536U

/* The values of the recording's enum operation_kind. */
enum arena_operation_kind {
	ARENA_KERNEL,
	ARENA_COPY,
	ARENA_DEVICE_WAIT,
	ARENA_SEND,
	ARENA_RECEIVE,
	ARENA_PROBE,
	ARENA_COLLECTIVE,
	ARENA_REGION,
	ARENA_SHARE,
	ARENA_TASK,
	ARENA_TASK_WAIT,
	ARENA_DEPENDENCE,
	ARENA_CRITICAL,
	ARENA_DELIVERY,
	ARENA_RELEASE,
	ARENA_IDLE,
};

/* The values of the recording's enum idle_end. */
enum arena_idle_end {
	ARENA_IDLE_TASK,
	ARENA_IDLE_CHILDREN,
	ARENA_IDLE_BARRIER,
	ARENA_IDLE_FORK,
};

/* Where and when a thread asked for an operation. */
struct arena_origin {
	uint64_t thread; /* origin_thread() */
	uint64_t time;
	uint32_t stack; /* the number of a capture, or 0 */
	uint32_t site : 31;
	uint32_t is_lent : 1; /* the stack is of an earlier call, at the same site and depth */
};

/* Without a device, it is the origin's thread that does it, from the origin's time to `sent`. */
struct arena_operation {
	uint64_t number; /* from 1; stored last */
	uint64_t sent;

	struct arena_origin origin;
	uint32_t kind;
	uint32_t name, device; /* ENTRY_NAMEs */
	uint64_t bytes;        /* 0 if unknown */
	uint32_t self, peer;   /* as in the recording */
	union {
		struct {
			uint64_t returned; /* the call that issued it */
			/* By the device's own clock. The first is an instant of that call. */
			uint64_t queued_ns, start_ns, end_ns;
		};
		struct {
			uint64_t match;
			uint64_t posted;   /* if an earlier call began it; else 0 */
			uint64_t previous; /* when an earlier one with that peer began, or 0 */
			uint32_t sharers;  /* of the call's time; 0 if this has none of it */
			uint32_t blocks;   /* whether the call waits for this */
		} message;
		struct {
			uint64_t count, total, longest;
		} tally;
	};
};

/* The largest block: a million a second, for a recorder that is 80 ms late. */
#define OPERATIONS_BYTES (8U << 20)
#define OPERATIONS_ROOM (OPERATIONS_BYTES / sizeof(struct arena_operation))

struct arena_operations {
	uint32_t ring; /* a block, taken when the first adapter is loaded */
	uint32_t last_stack;
	uint64_t written, read;
	uint64_t overflowed; /* the ring had no room */
	uint64_t lost;       /* before they reached it */
};

/* Tells threads apart for good, unlike their ids and their blocks. */
static inline uint64_t origin_thread(uint64_t born, int32_t tid)
{
	return born ^ (uint64_t)tid << 42;
}
