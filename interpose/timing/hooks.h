/* Where the stubs in arch/ come for anything that they cannot do themselves. */
#pragma once

#include "interpose/patch/tables.h"

#pragma GCC visibility push(hidden)
extern bool hooks_detour; /* the process is joined, or the clock is forbidden */
#pragma GCC visibility pop

/* How a call goes on. The stubs compare these with HOOK_STUB. */
enum hook_way {
	HOOK_PASS, /* by a jump */
	HOOK_STUB, /* through the return stub call->slot */
	HOOK_WRAP, /* by an ordinary call, and then hook_leave() */
};

/* Counts a call and sets call->target. */
enum hook_way hook_enter(struct call *call);

/* A call has returned. `from` is in its return stub, or is a wrapped call's return address. */
void hook_leave(uintptr_t sp, uintptr_t from, uintptr_t result);

/* Runs other work of the shim's as a hook runs, and charges its time as overhead. */
void hook_run(void (*work)(void), uintptr_t code);

/* The thread's block, for other work to use until hook_release(); NULL if it may not be used. */
struct arena_thread *hook_claim(uintptr_t sp, uintptr_t code);
void hook_release(void);
