/* What the shim knows of some functions by their names. */
#pragma once

#include "interpose/patch/modules.h"
#include "interpose/patch/tables.h"

enum role {
	ROLE_PLAIN,
	ROLE_SIMPLE,   /* has a standard prototype, with every argument in a register */
	ROLE_LOCATION, /* gives an address at a fixed distance from the thread pointer */
	ROLE_LEAF,     /* neither blocks nor calls out: when hot, counting alone will do */
	ROLE_WAKE,     /* may end another thread's wait for its first argument */
	ROLE_UNLOCK,   /* the same, for a mutex */
	ROLE_POST,     /* the same, for a semaphore */
	/* Take the lock in their first argument. A wait only if that is held. */
	ROLE_MUTEX,
	ROLE_READ_LOCK,
	ROLE_WRITE_LOCK,
	ROLE_SPIN_LOCK,

	/* From here on, never hot. */
	ROLE_WAIT,       /* waits for its first argument, a thread or a process; or for nothing */
	ROLE_DESCRIPTOR, /* waits for the descriptor in its first argument */
	ROLE_ACCEPT,     /* the same, for a connection */
	ROLE_AWAIT,      /* waits for a ROLE_WAKE call on its first argument */
	ROLE_CONDITION,  /* the same, and releases the mutex in its second */
	ROLE_BARRIER,    /* both waits and wakes */
	ROLE_KILL,       /* sends the signal in its second argument to the process in its first */
	ROLE_SYSCALL,
	ROLE_FILE_CONTROL, /* as ROLE_DESCRIPTOR, if its second argument asks for a lock */
	ROLE_RETURNS_TWICE,
	ROLE_FINAL,        /* ends the program at once */
	ROLE_SIGNAL_STACK, /* sigaltstack */

	/* From here on, the return address is left as it is. */
	ROLE_COUNT_ONLY,
	ROLE_IGNORED,
};

/* What the shim must do before each call for the program's sake or another call's, even if the user
 * ignores it. */
enum duty {
	DUTY_NONE,
	DUTY_SYSCALL,
	DUTY_PRCTL,
	DUTY_GET_LIMIT,
	DUTY_SET_LIMIT,
	DUTY_SWAP_LIMIT,
	DUTY_LOCK_MEMORY,
	DUTY_PROTECT,
	DUTY_SET_ACTION,
	DUTY_SIGNAL_STACK,
	DUTY_CANCEL,
	DUTY_MAKE_TIMER,
	DUTY_CLOSE, /* the descriptor is the first argument */
	DUTY_CLOSE_SECOND,
	DUTY_CLOSE_STREAM,
	DUTY_CLOSE_FOLDER,
	DUTY_CLOSE_MANY,
	DUTY_UNWIND,       /* _Unwind_Backtrace */
	DUTY_LIST_OBJECTS, /* dl_iterate_phdr */
	DUTY_START_THREAD,
	DUTY_LOAD,    /* may load objects */
	DUTY_LOOK_UP, /* may hand out an address in one */
	/* For adapters/offer.c. */
	DUTY_GET_VARIABLE,
	DUTY_ADAPT,
	DUTY_ADAPTED,
	DUTY_WRAP, /* in a joined process: the shim has a function of that name */
};

static inline bool role_is_lock(enum role role)
{
	return role >= ROLE_MUTEX && role <= ROLE_SPIN_LOCK;
}

/* Sets the slot's role, duty and kind of wait. With no callee, the user's patterns match any
 * object. */
void role_assign(struct slot *slot, const struct module *callee, const char *symbol);

/* How to tell that a lock is free without taking it; or that releasing it will wake nobody. */
struct lock_test {
	uint32_t busy_mask, free_value;
};

struct lock_test role_lock_test(enum role role);

static inline bool lock_test_holds(struct lock_test test, uintptr_t lock)
{
	return (__atomic_load_n((uint32_t *)lock, __ATOMIC_RELAXED) & test.busy_mask) ==
	       test.free_value;
}
