/*
 * --jit: copies the names in runtimes' perf maps and jitdumps into the recording as they appear.
 * Every function but jit_start accepts NULL.
 */
#pragma once

struct error;
struct jit;
struct namer;
struct perf_item;

struct jit *jit_start(struct namer *namer);

/* Takes every perf item, to learn which processes have JIT code. */
void jit_take(struct jit *jit, const struct perf_item *item);

/* Reads what the runtimes have written since. Call it after each drain. */
void jit_poll(struct jit *jit);

/* Reads the rest, and frees. err says what was lost. */
int jit_finish(struct jit *jit, struct error *err);
