/*
 * One thread, stopped with ptrace. If its tracer dies at any step the kernel lets it go on, with
 * any signal that it had stopped for.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "sampler/threads/peek.h"

struct tracee {
	pid_t tid;
	int memory;              /* its process's /proc file */
	struct system_call seen; /* what it was blocked in before; the number is negative if none */

	/* Set by tracee_stop(). */
	int signal;    /* that it was about to take, or 0 */
	bool is_held;  /* by SIGSTOP or the like */
	uint64_t mask; /* of signals */
	uint64_t sp, pc;
	struct system_call call; /* that it will make again; likewise */
	struct user_regs_struct registers;
};

/* Once, in the process that will trace. */
void tracee_init(void);

/* Returns -errno. After -ETIMEDOUT only the caller's exit lets go of the thread. */
int tracee_stop(struct tracee *tracee);
void tracee_release(const struct tracee *tracee);

/* Lets it enter the call that it is about to make, and stops it there again. */
bool tracee_remake_call(struct tracee *tracee);

bool tracee_block_signals(const struct tracee *tracee, uint64_t mask);

/* Whether it is within a restartable sequence, which it could not be put back into. */
bool tracee_is_in_sequence(const struct tracee *tracee);

/* A set of registers. */
bool tracee_get(const struct tracee *tracee, int set, void *out, size_t size);
bool tracee_set(const struct tracee *tracee, int set, const void *values, size_t size);

bool tracee_read(const struct tracee *tracee, uint64_t address, void *out, size_t size);

/* Writes code, which the process itself may not. */
bool tracee_write(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size);

/* Writes below its stack pointer. Fails at a guard page. */
bool tracee_push(const struct tracee *tracee, uint64_t address, const void *bytes, size_t size);

/* Whether the landing's own frames fit below this address. */
bool tracee_has_room(const struct tracee *tracee, uint64_t sp);
