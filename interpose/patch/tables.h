/*
 * The process's own tables, which the stubs in arch/ read as well as the C code. Unlike the arena,
 * they hold addresses and decide where calls go.
 */
#pragma once

#include "interpose/shared/arena.h"

#define MAX_SLOTS 131072
#define MAX_STUBS 65536
#define STUB_BUCKETS 4096 /* chosen by the low bits of a return address */
#define WAITER_BUCKETS 512
#define WAITER_SHIFT 6 /* each has a cache line, so that unrelated locks share none */

/* Each kind of hot stub has its own range of the hot counters. */
#define HOT_FIRST_COUNTED 0   /* counts and jumps */
#define HOT_FIRST_LOCATED 208 /* the same, or adds to the thread pointer as the function would */
#define HOT_FIRST_WAKE 224 /* counts and jumps, unless it may end a wait for its first argument */
#define HOT_FIRST_WATCHED 256    /* also hooks the return, and compares the tick word there */
#define HOT_FIRST_LAZY 608       /* the same, but keeps no more registers than lazy binding does */
#define HOT_FIRST_WRAPPED 800    /* the same, for a function whose arguments are all in registers */
#define HOT_FIRST_LOCK 928       /* counted, or wrapped once contended; timed if the lock is held */
#define HOT_FIRST_COUNT_ONLY 960 /* counts and jumps, unless a return stub is the caller */

/*
 * The first return stubs belong to the watched hot stubs, a few each, and are in no bucket. The
 * others are taken from the end, which lies next to the shim's code.
 */
#define OWN_STUBS 4
#define FIRST_OWN_STUB OWN_STUBS
#define OWN_STUBS_END (FIRST_OWN_STUB + (HOT_FIRST_WRAPPED - HOT_FIRST_WATCHED) * OWN_STUBS)

/* Added to the slot's index by a hot stub that needs hook_enter() for its own purposes. */
#define FROM_HOT_STUB 0x40000000

/* For the assembly; checked below. */
#define SLOT_DISPATCH 0
#define SLOT_SIZE 64
#define ROUTE_TARGET 0
#define ROUTE_TEXT 8
#define ROUTE_OFFSET ROUTE_TEXT
#define ROUTE_TEXT_SIZE 16
#define ROUTE_SLOT 24
#define ROUTE_BUSY_MASK 32
#define ROUTE_FREE_VALUE 36
#define ROUTE_CONTENDED 44
#define ROUTE_SIZE 48
#define STUBS_FIRST 0
#define STUBS_RETURN (2 * STUB_BUCKETS)
#define STUBS_NEXT (STUBS_RETURN + 8)
#define RETURN_SIZE 16
#define LOCAL_HOT 0
#define LOCAL_TOP 8
#define FRESH_GATE 0
#define FRESH_WAITERS 64

#ifndef __ASSEMBLER__

#include "arch.h"

enum slot_mode {
	SLOT_UNBOUND,     /* never called */
	SLOT_PROVISIONAL, /* called, but the loader has not yet resolved it */
	SLOT_PASSED,      /* left alone: it crosses no boundary, or is ignored */
	SLOT_TIMED,
	SLOT_HOT,
};

/* One imported function of one object. Its entry stub is what the object's GOT points to. */
struct slot {
	uintptr_t dispatch;  /* where the entry stub goes: on to hook_enter(), or to a hot stub */
	uintptr_t target;    /* the function; lazy binding writes here */
	uintptr_t *home;     /* the word that the object jumps through, if it stays writable */
	uint32_t unresolved; /* the target before lazy binding, from the object's start; or 0 */
	uint32_t symbol;     /* in the object's symbol table */
	uint32_t edge;
	uint16_t module;
	uint16_t hot;           /* its hot stub, plus 1 */
	uint8_t mode;           /* enum slot_mode; stored last, with release order */
	uint8_t role;           /* enum role */
	uint8_t duty;           /* enum duty */
	uint8_t wait : 6;       /* enum arena_wait */
	uint8_t contended : 1;  /* a call has found its lock held */
	uint8_t by_address : 1; /* from a GLOB_DAT relocation */
	/* Calls let through before the callee was known. Below 0: calls that another slot counts.
	 */
	int16_t early;
	/* For heat.c. Threads race on these, which only blurs its decisions. */
	uint16_t calls;
	uint64_t spent, window_start;
};

/* What a hot stub needs to know of its slot. */
struct route {
	uintptr_t target;
	union {
		uintptr_t text;   /* of the calling object */
		uintptr_t offset; /* of a ROLE_LOCATION's result from the thread pointer */
	};
	uintptr_t text_size;
	uint64_t slot;                  /* its index, plus FROM_HOT_STUB */
	uint32_t busy_mask, free_value; /* a lock is free if (its first word & mask) == value */
	uint32_t edge;
	uint32_t contended; /* as the slot's */
};

/* Each return address that has been hooked has a return stub. Number 0 is none. */
struct stubs {
	_Alignas(ARENA_PAGE) uint16_t first[STUB_BUCKETS];
	struct stub {
		uintptr_t return_address;
		uint16_t next; /* in its bucket */
		uint32_t first_site;
	} at[MAX_STUBS];
};

/* All the thread-local storage. `hot` and `top` point to dummies until the thread has a block. */
struct local {
	struct arena_hot *hot;
	struct arena_frame *top;
	struct arena_thread *thread;
	uintptr_t busy; /* the program's stack pointer while a hook runs, or 0 */
	int32_t tid;
};

/* Zeroed by the kernel in the child of any fork or clone. */
struct fresh {
	/* `local`, from the thread pointer. While 0, `local` is the parent's. */
	_Alignas(ARCH_MAX_PAGE) intptr_t gate;
	struct {
		_Alignas(1 << WAITER_SHIFT) uint32_t count;
	} waiters[WAITER_BUCKETS];
};

#pragma GCC visibility push(hidden)
extern struct arena *arena;
extern struct slot slots[MAX_SLOTS];
extern struct route routes[ARENA_HOT_COUNTERS];
extern struct stubs stubs;
extern struct fresh fresh;
extern __thread struct local local __attribute__((tls_model("initial-exec")));
#pragma GCC visibility pop

#define EXPORTED __attribute__((visibility("default")))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint32_t *waiters_of(uintptr_t object)
{
	return &fresh.waiters[(object >> 3) % WAITER_BUCKETS].count;
}

_Static_assert(offsetof(struct slot, dispatch) == SLOT_DISPATCH, "");
_Static_assert(sizeof(struct slot) == SLOT_SIZE, "");
_Static_assert(offsetof(struct route, target) == ROUTE_TARGET, "");
_Static_assert(offsetof(struct route, text) == ROUTE_TEXT, "");
_Static_assert(offsetof(struct route, text_size) == ROUTE_TEXT_SIZE, "");
_Static_assert(offsetof(struct route, slot) == ROUTE_SLOT, "");
_Static_assert(offsetof(struct route, busy_mask) == ROUTE_BUSY_MASK, "");
_Static_assert(offsetof(struct route, free_value) == ROUTE_FREE_VALUE, "");
_Static_assert(sizeof(struct route) == ROUTE_SIZE, "");
_Static_assert(offsetof(struct stubs, at[0].next) == (size_t)STUBS_NEXT, "");
_Static_assert(offsetof(struct stubs, at) == (size_t)STUBS_RETURN, "");
_Static_assert(sizeof(struct stub) == RETURN_SIZE && RETURN_SIZE == ARCH_STUB_SIZE, "");
_Static_assert(offsetof(struct route, contended) == ROUTE_CONTENDED, "");
_Static_assert(offsetof(struct local, hot) == LOCAL_HOT, "");
_Static_assert(offsetof(struct local, top) == LOCAL_TOP, "");
_Static_assert(offsetof(struct fresh, gate) == FRESH_GATE, "");
_Static_assert(offsetof(struct fresh, waiters) == FRESH_WAITERS, "");

#endif
