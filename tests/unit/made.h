/* Writes a recording, with its perf.data, whose answers a test knows. Times count from the run's
 * start. */
#pragma once

#include "lib/base/util.h"
#include "lib/profile/load/load.h"

#define MS NS_PER_MS
#define MADE_PID 100

/* The objects of every made-up recording. Each has the functions "first" and "second". */
enum made_object {
	MADE_MAIN = 1, /* main */
	MADE_LIBC,     /* libc.so.6 */
	MADE_LIBA,     /* liba.so.1, in the file liba.so.1.2 */
	MADE_LIBB,     /* libb.so */
	MADE_SHIM,
	MADE_VDSO,
	MADE_ANON, /* executable memory that is no object */
};

/* Run N begins with thread N, whose tid is MADE_PID. Site 1 is the root in main. */
#define MADE_ROOT 1

/* Appends any record to its stream: MADE(CALLS, calls, .thread = 1, .count = 5). */
#define MADE(KIND, member, ...) \
	made_put(&(struct record){ .kind = RECORD_##KIND, .member = { __VA_ARGS__ } })

void made_put(const struct record *record);

/* Begins a run, and the recording if this is the first. Without perf there are no samples or
 * switches. */
void made_run(bool perf);

/*
 * Before made_run: hardware events are cpu_core's, or with MADE_ON_ATOM added to their meaning
 * cpu_atom's, which lacks cache-misses.
 */
void made_hybrid(void);
#define MADE_ON_ATOM 100

/* Before made_run: the test writes its own stacks and samples. Event 0 is the clock, 1 page faults.
 */
void made_in_format_2(void);

/* An instant on the recording's clock. */
int64_t made_time(int64_t ns);

/* A site in the caller's function "first". */
void made_site(int64_t id, enum made_object caller, enum made_object callee, const char *symbol);
void made_thread(int64_t id, const char *name);
void made_epoch(int64_t end_ns);
void made_mark(int64_t thread, int64_t site, int64_t ns);

/* A row of calls that were all timed and made no nested call; with a count of 0, of a root. */
void made_calls(int64_t thread, int64_t site, int64_t count, int64_t ns);

/* One sample in an object's function "first". Samples must be made in time order. */
void made_sample(int64_t thread, enum made_object object, enum perf_meaning meaning, int64_t ns,
		 uint64_t period);

/* A clock sample in the middle of each millisecond of a span. */
void made_samples(int64_t thread, enum made_object object, int64_t from_ns, int64_t to_ns);

void made_run_end(int64_t ns, int64_t system_ns);

/* Closes the files, and returns the recording's folder. */
const char *made_close(void);

/* Closes and loads it. `options` may be NULL. The harness frees the profile at the next load. */
struct profile *made_load(const struct load_options *options);
