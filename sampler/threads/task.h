/* One kernel task: its time, on and off the CPU, joined to the calls that its block tells of. */
#pragma once

#include "lib/base/table.h"
#include "sampler/arena/block.h"
#include "sampler/threads/queue.h"
#include "sampler/threads/titles.h"

#define TASK_STAYS 4 /* it may be preempted between making its block and publishing that */

struct perf_item;

struct task {
	struct record_thread record;
	char name[16];
	struct title title;  /* if it is its process's first thread */
	uint32_t tid;        /* the key */
	uint32_t executable; /* an object; 0 from an exec until its first map */
	int64_t parent_pid;

	struct block *block; /* NULL while no shim runs in it */
	int64_t unseen_ns;   /* without a block: since when its time has not been written */
	bool stirred;        /* perf has told of it in this epoch */
	bool seen_dead;
	bool shimless;       /* no shim has begun in its program, here or before a fork */
	bool sampled;        /* since its last exec, it or another thread of its process */
	struct unmet former; /* the program before that, if no shim began in it either */
	struct unmet unmet;  /* has a `comm` from an exec until a shim begins */

	struct stay { /* its last few on a CPU, the latest first */
		uint32_t cpu;
		int64_t start_ns, end_ns;
	} stays[TASK_STAYS];

	int64_t off_ns; /* since when it has been off the CPU, or 0 */
	int64_t off_written_ns;
	bool preempted;
	struct peek peek; /* the last look at what it was blocked in */
	struct blocked blocked;
	struct queue_account queue;
	int64_t woken_ns;                   /* when it last came back from being blocked */
	VEC(struct record_off_cpu) off_cpu; /* of this epoch */
	calls_list inferred;                /* likewise: its time at sites that are SITE_INFERRED */
	int32_t inner_tid;                  /* 0 until task_inner_tid() has found it */

	struct sighting {       /* its last long wait, and when that was last written */
		uint64_t start; /* by the shim */
		int64_t since_ns, time_ns;
		bool stopped;
	} sighting;

	UT_hash_handle hh;
};

void task_rename(struct task *task, struct run *run, const char *name);

/* The id that the task has in its own PID namespace, or 0 if it is gone. */
int32_t task_inner_tid(struct task *task);

/* Writes that the task's process has begun, with the task's executable. */
void task_put_process(const struct task *task, struct run *run, int64_t time_ns);

/* Times must not go backwards from one of these calls to the next. */
void task_switch_out(struct task *task, int64_t time_ns, bool preempted);
void task_switch_in(struct task *task, struct run *run, int64_t time_ns);
void task_peek(struct task *task, struct run *run);
void task_sample(struct task *task, struct run *run, const struct perf_item *item);
uint32_t task_context(struct task *task, struct run *run, int64_t time_ns); /* a site */

/* A shim has begun to run in it. */
void task_attach(struct task *task, struct run *run, struct arena_thread *shared);

/* That shim has ended. The caller now owns the block. */
struct block *task_detach(struct task *task, struct run *run, int64_t end_ns);

/* Writes its rows for the time up to `now_ns`. */
void task_write(struct task *task, struct run *run, int64_t now_ns);

/* Writes its last rows, and frees it. It has no block. */
void task_end(struct task *task, struct run *run, int64_t end_ns);
