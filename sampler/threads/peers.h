/*
 * Who ended a wait, where no tracepoint tells: a child whose end the waiter has a handler for, or a
 * holder of the other end of what it waited for. Whoever it was had a CPU during the wait.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct peers;
struct record_wait;
struct sight;
struct task;

struct peers *peers_new(void);

/* Give these in order of time. `parent` is the task that made it, or NULL. */
void peers_begin(struct peers *peers, const struct task *task, const struct task *parent);
void peers_exec(struct peers *peers, const struct task *task);
void peers_switch(struct peers *peers, const struct task *task, int64_t time_ns, bool out);

/* `parent` is the first thread of its parent, or NULL; `site` is its own last context. */
void peers_end(struct peers *peers, const struct task *task, const struct task *parent,
	       int64_t site, int64_t time_ns);

/* The task has just been looked at: see peek_at(). */
void peers_look(struct peers *peers, const struct task *task);

/* For the task's time off the CPU, which has just ended: adds a waker if it has none. */
void peers_explain(struct peers *peers, const struct task *task, const struct sight *sight,
		   struct record_wait *off);

void peers_free(struct peers *peers);
