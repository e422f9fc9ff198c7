/* System calls, paired and summed by thread, context and kind. */
#pragma once

#include "lib/base/vec.h"
#include "lib/formats/tracepoints/formats.h"
#include "sampler/names/labels.h"

struct run;
struct task;

/* All zeroes, but for the first two, is an empty one. */
struct syscalls {
	struct run *run;
	struct labels *labels;
	struct open_syscall *by_tid;
	struct index *row_index;
	VEC(struct record_syscalls *) rows; /* of this epoch */
};

/* `foreign`: the task is a 32-bit one, whose calls have other numbers. */
void syscalls_enter(struct syscalls *syscalls, struct task *task, int64_t time_ns, int64_t number,
		    bool foreign);
void syscalls_exit(struct syscalls *syscalls, struct task *task, int64_t time_ns, bool failed);

void syscalls_off_cpu(struct syscalls *syscalls, uint32_t tid, int64_t duration_ns);

/* The thread has ended, and with it the call that it was in. */
void syscalls_end_thread(struct syscalls *syscalls, uint32_t tid, int64_t time_ns);

/* Writes and forgets the rows. */
void syscalls_write(struct syscalls *syscalls);

void syscalls_free(struct syscalls *syscalls);
