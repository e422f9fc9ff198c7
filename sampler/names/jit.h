/*
 * --jit: has JVMs name the code that they compile, and copies those names, and any in a perf map or
 * jitdump, into the recording as they appear. Every function but jit_start accepts NULL.
 */
#pragma once

struct error;
struct jit;
struct namer;
struct perf_item;

/*
 * Changes the recorder's environment until jit_finish. Make the command's from it. JVMs write in
 * the folder `recording`, so that what a killed recorder leaves goes with that.
 */
int jit_start(struct namer *namer, const char *recording, char *const command[], struct jit **out,
	      struct error *err);

/* Takes every perf item, to learn which processes have JIT code. */
void jit_take(struct jit *jit, const struct perf_item *item);

/* Reads what the runtimes have written since. Call it after each drain. */
void jit_poll(struct jit *jit);

/* Reads the rest, removes the files that jit_start caused, and frees. err says what was lost. */
int jit_finish(struct jit *jit, struct error *err);
