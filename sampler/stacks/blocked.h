/*
 * What a thread that is blocked now waits in. Its stack holds still, so it can be read from
 * outside: for a wait that no shim will see the end of. Where there is no shim at all, the looks
 * are a sample of the short waits too, and those that were missed borrow what one of them showed.
 */
#pragma once

#include "lib/formats/perfdata/event.h"
#include "sampler/threads/peek.h"

/* A call that lasts this long may never return, and then the shim would not capture it. */
#define LONG_WAIT_NS (20 * NS_PER_MS)

struct run;
struct task;

/* All zeroes is none. */
struct blocked_look {
	int64_t since_ns; /* the start of the wait that it was meant for */
	struct peek peek;
	uint64_t *chain; /* NULL if the stack could not be read */
	size_t frames;
	enum stack_reach reach;
	int64_t stack; /* its id, once that has been asked for in this epoch */
	uint32_t site; /* the call that the stack shows, if no shim can tell; or 0 */
	double chance; /* that the ration gave it */
	bool woken;   /* it came too late: the rest of that time off the CPU was in the run queue */
	bool offered; /* to run->wait_stacks */
};

/* A task's. */
struct blocked {
	struct blocked_look last, lent;
};

/* All zeroes is a new one. */
struct blocked_ration {
	int64_t round_ns, round_length_ns, refused_until_ns;
	unsigned long_looks;          /* in the round */
	unsigned asked, asked_before; /* for looks at short waits, in this round and the last */
};

/* Once after each drain. Looks if the task is blocked, and that is due. */
void blocked_look(struct task *task, struct run *run);

/* The look at the wait that the task is in, if that is a long one and has had it. Else NULL. */
struct blocked_look *blocked_long_wait(struct task *task, struct run *run);

/* What is known of a task's time blocked, from its start to `until_ns`; or NULL. */
struct blocked_look *blocked_find(struct task *task, int64_t until_ns, bool ended);

/* The id of a look's stack, or 0. */
int64_t blocked_stack(struct blocked_look *look, const struct task *task, struct run *run);

/* The task's time off the CPU has ended: gives what was found to run->wait_stacks. */
void blocked_hand_over(struct task *task, struct run *run, int64_t end_ns);

/* The stream may be cut between epochs, so a stack is defined in each that uses it. */
void blocked_end_epoch(struct blocked *blocked);

/* At an exec, and at the task's end. */
void blocked_forget(struct blocked *blocked);
