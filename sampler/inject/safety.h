/*
 * Whether a stopped thread may call dlopen(). That allocates and takes the loader's locks, so the
 * thread's whole stack must show that it is within neither the allocator nor the loader. It may be
 * in libc only where it waits in a system call that is known.
 */
#pragma once

#include "sampler/inject/subject.h"
#include "sampler/inject/tracee.h"

enum danger {
	DANGER_NONE,
	DANGER_LIBC,
	DANGER_CALLBACK,
	DANGER_LOADER,
	DANGER_ALLOCATOR,
	DANGER_OWN_ALLOCATOR,
	DANGER_HANDLER,
	DANGER_UNKNOWN_STACK,
	DANGER_OTHER_WAIT,
	DANGER_NO_ROOM,
	DANGERS
};

/* How a system call takes to being interrupted and made again, from the best. */
enum wait_fitness {
	FIT_UNCHANGED,
	FIT_TIMEOUT_AFRESH, /* its timeout starts again */
	FIT_NOT,
};

enum wait_fitness safety_of_wait(const struct subject *subject, const struct system_call *call);
enum interruption safety_interruption(const struct system_call *call);

/* Has the unwinder read the tables that it will need for a blocked thread, before that is stopped.
 */
void safety_prepare(struct subject *subject, const struct tracee *tracee);

enum danger safety_judge(struct subject *subject, const struct tracee *tracee);

/* Follows "its threads were mostly". */
const char *safety_describe(enum danger danger);
