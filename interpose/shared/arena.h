/*
 * The arena: the memory that every process of a recording shares with scaler-record.
 *
 * It holds offsets, never addresses, and both sides keep them within bounds. Nothing in it decides
 * where the program goes next, so damage to it costs measurements and no more. Times are in
 * cycles of arch_clock(). Apart from the tick and the free lists, the shim writes and the recorder
 * reads.
 */
#pragma once

#define ARENA_HOT_COUNTERS 1024

/* For the assembly; checked below. */
#define ARENA_TICK 0
#define ARENA_PAUSED 68
#define HOT_COUNTDOWN 0
#define HOT_SIZE 16
#define FRAME_SP 0
#define FRAME_START 8
#define FRAME_STUB 16
#define FRAME_FLAGS 20
#define FRAME_IS_TIMED 1
#define FRAME_SIZE 56

#ifndef __ASSEMBLER__

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch-clock.h"
#include "interpose/shared/captures.h"
#include "interpose/shared/door.h"
#include "interpose/shared/operations.h"
#include "interpose/shared/plans.h"
#include "interpose/shared/troubles.h"

#define ARENA_SIZE (512U << 20)
#define ARENA_PAGE 4096U
#define ARENA_LAYOUT 13 /* a shim from another build must not attach */

/*
 * A program is handed the shim by two entries at the end of its environment: LD_PRELOAD, and this
 * one, whose value is "PID:FD:NAME:TOKEN". The arena is the memfd NAME, open as FD in the recorder
 * PID. A process that may not open that asks for it at the abstract socket NAME. One that cannot
 * reach that either is given ":DOOR" too; see door.h.
 */
#define ARENA_VARIABLE "SCALER_SESSION"
#define ARENA_SEGMENT_PREFIX "s" /* before FD: it is the id of a System V segment instead */
#define ARENA_TOKEN_SIZE 32

enum arena_wish {
	WISH_ARENA,
	WISH_SHIM, /* its file, for a program that cannot open that by its path */
};

/* The answer is one byte and a descriptor. */
struct arena_request {
	char token[ARENA_TOKEN_SIZE];
	uint8_t wish;
};

/* ---- Entries: objects, edges, sites, troubles and names, each stored once and numbered. */

enum entry_kind {
	ENTRY_OBJECT,
	ENTRY_EDGE,
	ENTRY_SITE,
	ENTRY_TROUBLE,
	ENTRY_NAME,
	ENTRY_KINDS
};

#define ARENA_MAX_IDS (256U << 10)
#define ARENA_BUCKETS (8U << 10)
#define ARENA_ENTRY_BYTES (24U << 20)

enum arena_site_flags {
	ARENA_SITE_ROOT = 1, /* `edge` is an object */
	ARENA_SITE_TAIL = 2,
};

/* The values of the recording's enum wait_kind. */
enum arena_wait {
	ARENA_WAIT_NONE,
	ARENA_WAIT_LOCK,
	ARENA_WAIT_CONDITION,
	ARENA_WAIT_BARRIER,
	ARENA_WAIT_JOIN,
	ARENA_WAIT_FUTEX,
	ARENA_WAIT_IO,
	ARENA_WAIT_SLEEP,
};

union entry_key {
	struct {
		uint32_t is_shim;
		uint32_t inode; /* its low half, if there is no build id; or 0 */
	} object;               /* text: the path, a NUL, the build id in hex */
	struct {
		uint32_t caller, callee;
	} edge; /* text: the symbol */
	struct {
		uint32_t edge;
		uint16_t flags, wait;
		uint64_t return_offset;
	} site;
	struct {
		uint32_t why;
	} trouble;
	uint32_t is_warning; /* of an adapter's name */
	uint64_t words[2];
};

/* An edge's calls that no thread's cell could take. */
struct arena_strays {
	uint64_t count, timed, total;
};

struct arena_entry {
	uint32_t next; /* in its bucket */
	uint32_t id, text_size;
	uint16_t kind;
	uint16_t proved_hot; /* of an edge, in the last process to judge it */
	union entry_key key;
	struct arena_strays strays;
	uint32_t traits; /* of an edge: what roles.c has made of its symbol, with a checksum */
	char text[];     /* and a NUL */
};

/* ---- What a thread owns. */

/* A thread's calls at one site, as in the recording's record_calls. */
struct arena_cell {
	uint32_t site;
	uint32_t debt; /* what its probes have read below 0 */
	int64_t count, timed, total, context, estimated, overhead, probes, represented;
	int64_t longest; /* the recorder resets it */
};

#define CELLS_PER_PAGE 51

struct arena_cell_page {
	uint32_t older, used;
	struct arena_cell cells[CELLS_PER_PAGE];
};

/*
 * The calls of one hot edge. Its stub only lowers the countdown, which is thus the count as well.
 * Below 0 a probe is due, and the stub has counted nothing.
 */
struct arena_hot {
	union {
		int16_t countdown;
		uint64_t word; /* above the countdown: what the count will be when that is 0 */
	};
	uint16_t gap;   /* what the countdown started from */
	uint16_t armed; /* and when, in coarse units that wrap */
	uint32_t site;
};

#define HOT_ONE_CALL (1U << 16) /* of the word */

static inline uint64_t hot_count(const struct arena_hot *hot)
{
	uint64_t word = __atomic_load_n(&hot->word, __ATOMIC_RELAXED);

	return word / HOT_ONE_CALL - ((int16_t)word > 0 ? (int16_t)word : 0);
}

/* Leaves the count as it is, unless a signal handler counts meanwhile. */
static inline void hot_set_countdown(struct arena_hot *hot, uint16_t calls)
{
	__atomic_store_n(&hot->word, (hot_count(hot) + calls) * HOT_ONE_CALL + calls,
			 __ATOMIC_RELAXED);
}

enum frame_flags {
	FRAME_TIMED = 1,          /* it is a context, from `start` on */
	FRAME_WHOLE = 2,          /* timed from its very beginning */
	FRAME_NESTED = 4,         /* an outer frame has the same edge */
	FRAME_PROVISIONAL = 8,    /* the loader has not yet said who the callee is */
	FRAME_WAIT = 16,          /* may wait for `object` */
	FRAME_ANNOUNCED = 32,     /* counted among the waiters of `object` */
	FRAME_FINAL = 64,         /* ends the program */
	FRAME_TAIL = 128,         /* reached by a jump */
	FRAME_SIGNAL_STACK = 256, /* sigaltstack(object) */
	FRAME_VOID = 512,         /* no call of ours after all: `cell` is its parent's */
	FRAME_DESCRIPTOR = 1024,  /* with FRAME_WAIT: `object` is an arena_descriptor() */
	FRAME_WRAPPED = 2048,     /* timed around an ordinary call, with no return stub */
	FRAME_TRACED = 4096,      /* it is logged, and so are the timed calls within it */
	FRAME_REQUEST = 8192,     /* its return ends a request */
	FRAME_FOCUS = 16384,
	FRAME_REGION = 32768, /* no call, but a region of scaler.h */
};

/*
 * A call in progress. A hot stub pushes a "watched" frame: it fills only sp, start, stub and hot,
 * and start is the tick word, which is odd. Any other frame has an even start. If it is not
 * FRAME_TIMED it is a probe, which stands for `weight` calls.
 */
struct arena_frame {
	uint64_t sp; /* 0 above the top frame */
	uint64_t start;
	uint16_t stub, hot;
	uint16_t flags, weight;
	uint32_t cell, slot;
	uint32_t edge;
	/* With FRAME_WAIT: who held the lock at first, and where it keeps that id; 0 if it does
	 * not. */
	uint32_t holder : 24, holder_at : 8;
	int64_t overhead; /* the thread's, at start */
	uint64_t object;
};

#define HOLDER_IS_OBJECT 255   /* a holder_at: the wait is for the thread whose pthread_t that is */
#define FRAME_FLOOR UINT64_MAX /* the sp of the first frame, which is the thread's root */
#define FRAME_CEILING 1        /* the sp of the last, which is never used */

enum log_kind {
	LOG_CONTEXT, /* the site was the context from start to end; object: frame_descriptor() */
	LOG_WAIT,    /* a call at the site waited for the object */
	LOG_DESCRIPTOR_WAIT, /* likewise, and that is an arena_descriptor() */
	LOG_WAKE,            /* a call at the site released the object, at end */

	/* The rest are of traced threads. */
	LOG_CALL,      /* has ended; object: the overhead in it << 32, its depth << 16, its flags */
	LOG_OPEN_CALL, /* likewise, but is still in progress at the next mark */
	LOG_ESTIMATE, /* `start` cycles of untimed calls at the site, within the site in `object` */
	LOG_HOT,      /* start, end and object: a site << 32, and its untimed calls since a mark */
	LOG_COUNTERS, /* start: instructions; object: cycles; end: 0 at a focused call's entry */
	LOG_OVERHEAD, /* start: the shim's cycles since the last mark of a request; the next follows
		       */
	LOG_MARK,     /* start: log_dropped << 32, and an enum mark; site: iterations; object: id */
};

enum mark {
	MARK_BEGIN, /* of the thread's request */
	MARK_END,
	MARK_PROGRESS, /* its id is the site of the marked call, or 0 */
	MARK_BEGIN_ID, /* of a request that may move between threads */
	MARK_END_ID,
	MARK_SUSPEND,
	MARK_RESUME,
	MARK_FOCUS_BEGIN, /* its id is how many are already in progress */
	MARK_FOCUS_END,
};

static inline bool mark_ends_iteration(enum mark mark)
{
	return mark == MARK_END || mark == MARK_PROGRESS || mark == MARK_END_ID;
}

enum request_state {
	REQUEST_NONE,
	REQUEST_OPEN,
	REQUEST_LAPSED, /* open, but the thread has since been back to its event loop */
};

#define MAX_FOCUSED 8 /* calls within each other */

struct arena_counts {
	int64_t instructions, cycles;
};

/* The ways that a call is handled, for what each adds to the counters. */
enum counted_way {
	WAY_BARE,
	WAY_TIMED,
	WAY_WATCHED,
	WAY_WRAPPED,
	WAY_COUNTED,
	WAY_FOCUSED,
	WAY_INSIDE, /* the part of that which falls between the call's own readings */
	WAYS
};

struct arena_trace {
	struct arena_counts spent; /* by the shim within focused calls, times COST_SCALE */
	uint32_t regions_skipped;  /* open, but with no frame */
	uint64_t marked;           /* when a request last began or ended */
	/* The thread's overhead then, moved so that hot calls count as they are made, not as
	 * probed. */
	int64_t overhead_base;
	uint32_t hot_logged; /* a page: the low half of each hot counter at the last mark */
	uint32_t iterations;
	uint32_t loop_site;  /* where the thread waits between requests */
	uint32_t nested;     /* timed calls within the outermost focused call */
	uint8_t state;       /* enum request_state */
	uint8_t got_nothing; /* the call that is returning read no input */
	uint8_t focused;     /* calls in progress */
};

struct arena_log_entry {
	uint64_t start, end, object;
	uint32_t site;
	uint16_t kind;
	uint16_t is_context; /* a wait that was one context throughout: it is a LOG_CONTEXT too */
};

#define LOG_PER_PAGE 127
#define LOG_MAX_PAGES 512 /* that the recorder has not yet read */

struct arena_log_page {
	uint32_t newer, used, room;
	struct arena_log_entry entries[LOG_PER_PAGE];
};

enum block_size {
	BLOCK_PAGE,
	BLOCK_THREAD,
	BLOCK_CAPTURE, /* not zeroed */
	BLOCK_FRAMES,  /* and two larger ones */
	BLOCK_SIZES = BLOCK_FRAMES + 3,
	BLOCK_OPERATIONS = BLOCK_SIZES - 1
};

struct arena_aside {
	uint64_t sp, start;
	uint32_t edge;
};

#define ASIDES 7
#define DIRECTORY_SPAN (ARENA_PAGE / sizeof(uint32_t))
#define ACTIVE_BUCKETS 64
#define FIRST_FRAMES 16
#define FIRST_LOG 16
#define NEAR_CELLS 128

struct arena_thread {
	uint32_t next_born;
	int32_t pid, parent_pid, tid; /* in its own PID namespace */
	int32_t cpu;                  /* that it was born on, or negative */
	uint32_t executable;          /* an object */
	uint64_t self;                /* its pthread_t */
	uint64_t born, finished;
	pthread_mutex_t alive; /* robust and held: the kernel marks it at exit and exec */

	uint32_t cells, log;
	uint32_t log_pages, log_pages_read, log_dropped;
	uint32_t frame_blocks[BLOCK_SIZES - BLOCK_FRAMES];
	uint32_t frames, frame_room;
	uint32_t shortcuts; /* a page, for the shim alone */
	uint64_t hot_used[ARENA_HOT_COUNTERS / 64];

	uint32_t context;   /* a cell */
	uint32_t abandoned; /* a timed call has been, since `resumed` */
	uint64_t since;
	uint64_t resumed; /* when a coroutine last came back to a call that was abandoned */
	int64_t overhead;
	uint64_t random;
	uint64_t captured;   /* when a short call last was */
	int32_t empty_probe; /* what a probe of an empty call reads, times COST_SCALE */
	uint32_t probes;
	uint64_t signal_stack, signal_stack_size;
	uint32_t active[ACTIVE_BUCKETS]; /* timed frames, by a hash of the edge */
	struct arena_trace trace;
	struct arena_aside asides[ASIDES];
	struct arena_frame first_frames[FIRST_FRAMES];

	/* Most threads do little, and then touch no page but this first one. */
	uint32_t has_directory;
	uint32_t near_cells[NEAR_CELLS]; /* by the low bits of a site: the first such cell */
	uint64_t first_log[offsetof(struct arena_log_page, entries[FIRST_LOG]) / sizeof(uint64_t)];
	struct arena_cell_page first_cells;
	uint32_t directory[ARENA_MAX_IDS / DIRECTORY_SPAN]; /* pages of the other cells, by site */

	_Alignas(ARENA_PAGE) struct arena_hot hot[ARENA_HOT_COUNTERS];
};

static inline uint32_t arena_block_bytes(enum block_size size)
{
	static const uint32_t bytes[] = { ARENA_PAGE,    sizeof(struct arena_thread),
					  CAPTURE_BYTES, 64U << 10,
					  1U << 20,      8U << 20 };

	return bytes[size];
}

/* ---- The start of the arena. */

#define ARENA_TICKS 4096
#define ARENA_TICK_SHIFT 14
#define ARENA_PATTERN_BYTES 16384
#define ARENA_CLOSINGS 16384
#define ARENA_COUNTER_KINDS 3 /* of core, as Arrow Lake and phones have */
#define COST_SCALE 16

enum arena_flags {
	ARENA_EXACT = 1,
	ARENA_STAMP_ENDS = 2, /* there are no perf records to say when a thread ended */
	ARENA_SYSCALLS =
		4, /* each is joined to its context, so only calls that make none go untimed */
	ARENA_JOINED = 8,  /* by --inject: each shim leaves when the recorder has gone */
	ARENA_HELD = 16,   /* with that: the recording has not begun, so nothing is counted */
	ARENA_JIT = 32,    /* --jit */
	ARENA_TRACE = 256, /* every thread is traced from its start */
	ARENA_WHOLE_REQUESTS = 512,    /* a request is one call, not a span */
	ARENA_NAMED_ITERATIONS = 1024, /* by --request or --progress, which overrule scaler.h */
	ARENA_NAMED_REQUESTS = 4096,   /* by --request */
	ARENA_COUNTERS = 2048,         /* focused calls read counters */
};

/* What a pattern asks for; it is stored as this byte, OBJECT, a NUL, SYMBOL, a NUL. */
enum pattern_use {
	PATTERN_END,
	PATTERN_COUNT_ONLY,
	PATTERN_IGNORE
};

/* Likewise, in trace_patterns. */
enum trace_use {
	TRACE_END,
	TRACE_REQUEST,
	TRACE_FIRST, /* of a span */
	TRACE_LAST,
	TRACE_PROGRESS,
	TRACE_FOCUS,
	TRACE_CALLER, /* the next holds only for calls from OBJECT; its SYMBOL is empty */
	TRACE_USES
};

struct arena_settings {
	uint32_t layout, flags;
	uint32_t size;       /* as much of the arena as the recorder has mapped */
	uint64_t logged;     /* shorter intervals cannot hold an interrupt */
	uint64_t brief;      /* calls that average less may be left untimed */
	uint64_t stall;      /* an untimed call that lasts longer is timed after all */
	uint64_t hot_window; /* an edge is hot if it makes enough calls in this time */
	uint64_t tick_period;
	/* With ARENA_COUNTERS: the type of each kind of core's PMU, or one 0 if all are alike. */
	uint32_t counter_kinds, counter_pmus[ARENA_COUNTER_KINDS];
};

/* What the shim adds to a call. "Inside" is the part that falls between its two clock reads. */
struct arena_costs {
	struct timed_cost {
		int64_t whole, inside;
	} timed[2]; /* without FRAME_WRAPPED, and with it */
	int64_t probe;
	int64_t empty_probe, watched, wrapped, counted, located; /* times COST_SCALE */
};

struct arena {
	/* When the recorder last ticked, shifted left; then its index in `ticks`; then a 1. */
	uint64_t tick;
	/*
	 * A robust futex of the recorder's, so the kernel sets FUTEX_OWNER_DIED however that ends.
	 * FUTEX_WAITERS says that `paused` is in use.
	 */
	_Alignas(64) uint32_t recorder;
	uint32_t paused;
	struct arena_settings settings;
	struct arena_costs costs;
	struct arena_counts counted_costs[WAYS]; /* times COST_SCALE */
	uint32_t filtered;                       /* a program has set a seccomp filter */
	uint32_t calibrated;
	uint64_t good_loader; /* for eligible_check_again() */
	char token[ARENA_TOKEN_SIZE];

	_Alignas(64) uint64_t free[BLOCK_SIZES]; /* a block, and above it a count of changes */
	uint32_t used;
	uint32_t full; /* a block was refused */
	uint32_t born; /* threads that the recorder has not yet seen */
	uint32_t entry_bytes, ids[ENTRY_KINDS];
	uint32_t entries_full; /* one was refused, which may have been a trouble */
	uint64_t strays;       /* changes whenever those of an edge do */
	uint64_t uncounted;    /* calls, because no entry had room for their edge */

	/* Some process takes connections, so a brief read or write may be part of a request. */
	uint32_t accepting;
	struct arena_searches searches;
	struct arena_captures captures;
	struct door_knocks doors;
	struct arena_operations operations;

	/* One fault maps a page's neighbours too, so what every process reads comes first. */
	uint32_t plans[PLAN_BUCKETS];
	uint32_t buckets[ARENA_BUCKETS];
	char patterns[ARENA_PATTERN_BYTES];
	char trace_patterns[ARENA_PATTERN_BYTES];
	uint64_t ticks[ARENA_TICKS];
	uint32_t closings[ARENA_CLOSINGS];
	struct arena_notice notices[NOTICES];
	_Alignas(ARENA_PAGE) char entries[ARENA_ENTRY_BYTES];
	uint32_t by_id[ENTRY_KINDS][ARENA_MAX_IDS];
};

/* With less address space, or less room for data, the shim would take over 5% of it. */
#define SHIM_LEAST_ADDRESS_SPACE (1U << 30)
#define SHIM_LEAST_DATA (1U << 20)

/* A process with limited address space gives up a small part of it, or what the tables need. */
static inline uint32_t arena_size_within(uint64_t address_space)
{
	const uint64_t least = sizeof(struct arena) + (4U << 20), share = address_space / 32;
	const uint32_t largest_page = 64U << 10;

	if (share >= ARENA_SIZE)
		return ARENA_SIZE;
	return (uint32_t)(share > least ? share : least) & -largest_page;
}

static inline bool frame_is_watched(const struct arena_frame *frame)
{
	return frame->start & 1;
}

static inline bool frame_is_timed(const struct arena_frame *frame)
{
	return !frame_is_watched(frame) && (frame->flags & FRAME_TIMED);
}

#define ALL_DESCRIPTORS INT32_MAX
#define DESCRIPTOR_CLOSED_ONCE (1ULL << 32)
#define DESCRIPTOR_MARK (1ULL << 63)

/* For a table of all processes' descriptors. */
static inline uint32_t arena_descriptor_place(int32_t pid, int32_t fd)
{
	return (uint32_t)pid * 10133 + (uint32_t)fd;
}

/* Counts a descriptor's closings. Where two share a count, each only seems to be closed more. */
static inline uint32_t *arena_closings(struct arena *arena, int32_t pid, int32_t fd)
{
	return &arena->closings[arena_descriptor_place(pid, fd) % ARENA_CLOSINGS];
}

/* Stands for the file that a descriptor is open on now. Its low half is the number. Never 0. */
static inline uint64_t arena_descriptor(struct arena *arena, int32_t pid, int32_t fd)
{
	uint32_t closings =
		__atomic_load_n(arena_closings(arena, pid, fd), __ATOMIC_RELAXED) +
		__atomic_load_n(arena_closings(arena, pid, ALL_DESCRIPTORS), __ATOMIC_RELAXED);

	return DESCRIPTOR_MARK | closings * DESCRIPTOR_CLOSED_ONCE | (uint32_t)fd;
}

/* The arena_descriptor() that a call uses, or 0. */
static inline uint64_t frame_descriptor(const struct arena_frame *frame)
{
	return frame_is_timed(frame) && (frame->flags & FRAME_DESCRIPTOR) ? frame->object : 0;
}

static inline enum log_kind frame_wait_kind(const struct arena_frame *frame)
{
	return frame->flags & FRAME_DESCRIPTOR ? LOG_DESCRIPTOR_WAIT : LOG_WAIT;
}

/* When a tick word was written. */
static inline uint64_t arena_tick_time(uint64_t word, uint64_t now)
{
	int64_t age = (int64_t)((now - (word >> ARENA_TICK_SHIFT)) << ARENA_TICK_SHIFT);

	return now - (age >> ARENA_TICK_SHIFT);
}

/* Since when a call that began under this tick word has surely been running. */
static inline uint64_t arena_running_since(const struct arena *arena, uint64_t word, uint64_t now)
{
	uint64_t began = arena_tick_time(word, now);
	uint64_t next = arena->ticks[((word >> 1) + 1) % ARENA_TICKS];

	if (word == __atomic_load_n(&arena->tick, __ATOMIC_RELAXED))
		return now;
	if (next - began > ARENA_TICKS / 2 * arena->settings.tick_period) /* since overwritten */
		next = began + arena->settings.tick_period;
	return next < now ? next : now;
}

_Static_assert(offsetof(struct arena, tick) == ARENA_TICK, "");
_Static_assert(offsetof(struct arena, paused) == ARENA_PAUSED, "");
_Static_assert(offsetof(struct arena_hot, countdown) == HOT_COUNTDOWN, "");
_Static_assert(sizeof(struct arena_hot) == HOT_SIZE, "");
_Static_assert(offsetof(struct arena_frame, sp) == FRAME_SP, "");
_Static_assert(offsetof(struct arena_frame, start) == FRAME_START, "");
_Static_assert(offsetof(struct arena_frame, stub) == FRAME_STUB, "");
_Static_assert(offsetof(struct arena_frame, flags) == FRAME_FLAGS, "");
_Static_assert(FRAME_IS_TIMED == FRAME_TIMED, "");
_Static_assert(sizeof(struct arena_frame) == FRAME_SIZE, "");
_Static_assert(sizeof(struct arena_cell_page) <= ARENA_PAGE, "");
_Static_assert(sizeof(struct arena_log_page) <= ARENA_PAGE, "");
_Static_assert(offsetof(struct arena_thread, hot) == 2 * ARENA_PAGE, "");

#endif
