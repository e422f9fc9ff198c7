/* The tasks of a run, as perf and the shims tell of them. Everything is given in time order. */
#pragma once

#include "lib/formats/perfdata/event.h"
#include "sampler/run.h"

struct tasks;

/* Threads are numbered on from *last_thread, which it keeps up. `path` is the command's. */
struct tasks *tasks_new(struct run *run, int64_t *last_thread, uint32_t pid, const char *path,
			int64_t start_ns);

/* Looks for threads in which a shim has begun. Call it before each batch of perf items. */
void tasks_collect(struct tasks *tasks);

/* `object` is the file of an executable map, else 0. */
void tasks_take(struct tasks *tasks, const struct perf_item *item, uint32_t object);

/* The task that has perf's id `tid` at this time, or NULL. */
struct task *tasks_find(struct tasks *tasks, uint32_t tid, int64_t time_ns);

/* The live tasks follow through hh.next. NULL if there is none. */
struct task *tasks_first(struct tasks *tasks);

/* There are no more perf items up to this time. */
void tasks_catch_up(struct tasks *tasks, int64_t time_ns);

/* Writes the rows of the epoch that ends at this time. */
void tasks_write(struct tasks *tasks, int64_t end_ns);

struct tasks_summary {
	size_t blocks;          /* threads in which a shim ran */
	size_t left_running;    /* processes, other than the command */
	int64_t held_millicpus; /* as in record_run_end */
};

/* Ends every task, and frees. */
struct tasks_summary tasks_finish(struct tasks *tasks, int64_t end_ns);
