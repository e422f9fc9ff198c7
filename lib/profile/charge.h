/*
 * The one attribution of time. Each nanosecond of each selected thread is in exactly one charge,
 * and every table of time is a sum over them. docs/internals/attribution.md gives the method in
 * words.
 */
#pragma once

#include "lib/profile/stack.h"

/* What a page fault costs, on a virtual machine's bad day. */
#define FAULT_NS_MAX 20000

enum thread_state {
	IN_USER_CODE,
	IN_KERNEL,
	BLOCKED, /* without context switches: in a function that is known to wait */
	PREEMPTED,
};

struct charge {
	const struct thread *thread;
	/* The innermost timed call, or the root; and the innermost call, timed or not. */
	struct site *context, *call; /* both NULL where no shim saw the thread */
	/* Whose time it is: in the call's callee, unless a pointer led to other code. */
	struct function *function;
	const struct stack *stack; /* NULL if no sample or wait showed it */
	enum thread_state state;
	bool placed;   /* at the stack's very location; otherwise somewhere in or under its function
			*/
	bool sampled;  /* samples say how much of its context's time this is */
	double ns;     /* averaged over runs; in the main event's periods if there is no clock */
	double faults; /* likewise */
	/* Where a sample showed it IN_KERNEL. Only the frames that are stack_in_kernel count. */
	const struct stack *kernel_stack;
};

/* A sum of charges as a time; NAN if it is none. */
static inline double charged_ns(const struct profile *profile, double sum)
{
	return profile->has_calls || profile->has_time ? sum : NAN;
}

/* Whether the code is not that of the call: a callback, a virtual call, generated code. */
static inline bool charge_is_indirect(const struct charge *charge)
{
	return !charge->call || charge->function->component != charge->call->callee;
}
