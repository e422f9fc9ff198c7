/* What borrowing a thread needs of a CPU. Each has a folder here. */
#pragma once

#include "lib/unwind/unwind.h"
#include "sampler/inject/tracee.h"

#define CPU_CODE_SIZE 9 /* of what cpu_is_signal_return() looks at */

/*
 * First thing at a stop. Reads the registers and sets `call`. A system call that the stop has made
 * fail with EINTR, as epoll_wait() does, is set to be made again. False if the thread is gone.
 */
bool cpu_settle(struct tracee *tracee);

/* Those of UNWIND_REGISTERS, in perf's order. */
void cpu_list_registers(const struct tracee *tracee, uint64_t out[UNWIND_PC + 16]);

bool cpu_is_signal_return(const uint8_t code[CPU_CODE_SIZE]);

/* What the thread has for good that a visit cannot live with, and the remedy; or NULL. */
const char *cpu_hindrance(const struct tracee *tracee);

/*
 * Puts the registers and the visit on the thread's stack, and then in one step sends it to `start`.
 * False, with the thread as it was, if that cannot be done at this point.
 */
bool cpu_divert(struct tracee *tracee, uint64_t start, const void *visit, size_t size);
