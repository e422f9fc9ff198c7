/*
 * The part of the arena that call stacks pass through. The shim only copies: the recorder unwinds.
 * Unlike the rest of the arena it holds addresses, but the shim never reads them back.
 */
#pragma once

#include <stdint.h>

#define CAPTURE_BYTES (64U << 10)
#define CAPTURES_MAX 256 /* that the recorder has not yet read */
#define NOTICES 16384

/* Registers are in perf's order and go by its numbers. */
#if defined(__x86_64__)
#define CAPTURE_FP 6
#define CAPTURE_SP 7
#define CAPTURE_PC 8
#elif defined(__aarch64__)
#define CAPTURE_FP 29
#define CAPTURE_SP 31
#define CAPTURE_PC 32
#endif
#define CAPTURE_REGISTERS 33

enum capture_flags {
	CAPTURE_TICK = 1,    /* a sample of the thread's timer; any other is of a call's end */
	CAPTURE_WAIT = 2,    /* the function is one that waits */
	CAPTURE_SHORT = 4,   /* the call is one of those that are not all captured */
	CAPTURE_DRAWN = 8,   /* by lot, so it is a fair example of them */
	CAPTURE_ORIGIN = 16, /* of an operation, and of no call's end; `start` is its number */
};

struct arena_capture {
	uint32_t next;
	uint32_t flags;
	uint32_t thread; /* its block */
	uint32_t site;   /* of a call */
	uint64_t start, time;
	uint64_t callee;    /* the function's address, or 0 */
	uint64_t period_ns; /* of a tick */
	uint64_t present;   /* a bit for each register; only those are listed */
	uint64_t registers[CAPTURE_REGISTERS];
	uint64_t size;
	uint64_t stack[];
};

#define CAPTURE_STACK_MAX (CAPTURE_BYTES - sizeof(struct arena_capture))

enum notice_kind {
	NOTICE_STUB, /* the word at `address` now holds the return address `value` */
	/* Perf tells these if it can. */
	NOTICE_EXEC,
	NOTICE_FORK, /* by the process `value` */
	NOTICE_MAP,  /* of code, from the offset `value` in an object; object 0 is the vDSO */
};

/* What unwinding needs to know of a process, which may be gone before it can be asked. */
struct arena_notice {
	uint64_t number; /* from 1; stored last */
	uint64_t time, address, size, value;
	int32_t pid; /* in its own PID namespace */
	uint32_t kind : 8, object : 24;
};

/* Why a thread's timer took no samples, or no more. */
enum timer_gap {
	GAP_REFUSED,
	GAP_SANDBOX,
	GAP_SANITIZER,
	GAP_SIGNAL_TAKEN,
	GAP_SIGNAL_STACK,
	TIMER_GAPS
};

struct arena_captures {
	/* Set by the recorder, and kept apart from what changes. */
	_Alignas(64) uint64_t
		period;    /* a call that waits this long is always captured; 0 without stacks */
	uint64_t timer_ns; /* 0 if perf takes the samples */

	_Alignas(64) uint64_t last_notice;
	uint32_t newest; /* a list, through `next` */
	uint32_t unread;
	uint64_t gaps;         /* a bit for each timer_gap */
	uint64_t ticks_missed; /* for want of room */
};
