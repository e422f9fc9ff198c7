/*
 * The stack of a thread that is blocked now. It holds still, so it can be read from outside: for a
 * wait that no shim will see the end of.
 */
#pragma once

#include "lib/formats/perfdata/event.h"

struct run;
struct task;

/* A task's last look. All zeroes is none. */
struct blocked_stack {
	int64_t since_ns; /* the start of the wait that it was meant for */
	int64_t from_ns, to_ns;
	uint64_t *chain;
	size_t frames;
	enum stack_reach reach;
};

/* All zeroes is a new one. */
struct blocked_ration {
	int64_t round_ns, refused_until_ns;
	unsigned looks[2]; /* in the round: at waits that are short so far, and long */
};

/* Once after each drain. Looks if the task is blocked, and that is due. */
void blocked_look(struct task *task, struct run *run);

/* The wait has ended: gives what was found to run->wait_stacks. */
void blocked_hand_over(struct task *task, struct run *run);
