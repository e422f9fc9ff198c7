/*
 * Reads what the shims have captured: the stacks of calls that waited, and without perf events the
 * samples of their timers. They are unwound in time order with perf's items.
 */
#pragma once

#include <stdint.h>

struct captures;
struct run;
struct tasks;

/* Before any shim starts. `timer_hz` is 0 if perf takes the samples. */
void captures_configure(struct run *run, unsigned timer_hz);

struct captures *captures_new(struct run *run, struct tasks *tasks);

/* Before each batch of perf items, and after tasks_collect. */
void captures_collect(struct captures *captures);

/* Deals with all up to this time. */
void captures_catch_up(struct captures *captures, int64_t time_ns);

/* Notes what the timers missed, and frees. Returns how many samples they gave. */
uint64_t captures_finish(struct captures *captures);
