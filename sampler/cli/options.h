/* scaler-record's command line. */
#pragma once

#include <stdbool.h>
#include <wordexp.h>

#include "lib/base/vec.h"
#include "sampler/launch/running.h"
#include "sampler/output/control.h"
#include "sampler/perf/scope.h"
#include "sampler/perf/tracepoints.h"

/* OBJECT:SYMBOL, as two globs for fnmatch that name a callee. Neither is empty. */
struct pattern {
	char *object, *symbol;
	char *caller, *calling_function; /* an object, and a function in it; NULL for any */
};

typedef VEC(struct pattern) pattern_list;

struct options {
	const char *output;
	const char *part;   /* NULL without --part; "" if that has no name */
	unsigned frequency; /* in Hz; 0 if not given */
	char *events;       /* every -e, joined by commas; NULL if none */
	const char *cpus;   /* NULL if not given */
	pattern_list count_only, ignore, focus;
	pattern_list request, request_end, progress; /* at most one in each */
	bool call_stacks, no_stacks;
	bool quiet, verbose, exact, no_perf, no_counters, wait_all, jit, list_events;
	tid_list pids; /* of running processes to record instead of a command */
	pid_t pid;     /* the first of them, or 0 */
	bool inject;   /* they are given the shim */
	int64_t duration_ns, duty_ns, duty_period_ns; /* each is 0 if not given */
	uint64_t max_size;                            /* likewise */
	bool paused;
	bool symbolize;   /* `command` then lists files and folders to look in */
	enum order order; /* for another recorder */
	unsigned repeats; /* with `until_firm`, the most */
	bool until_firm, together;
	int64_t max_time_ns; /* for all the runs; 0 for no limit */
	int warm_ups;        /* negative if not given */
	wordexp_t baseline;  /* a second command; it has no words if not given */
	char *pair;          /* what the two recordings of a --baseline have in common; else NULL */
	bool is_partner;     /* this recorder is the baseline's, under --together */
	enum sched_mode sched;
	enum scope_kind scope;
	bool syscalls, check, check_counters;
	VEC(char *) given; /* each option in its long form, for the recording: "--frequency=99" */
	char **command;    /* ends in NULL; empty only with list_events or check */
};

/* Exits after --help or --version, and with EXIT_RECORDER after a usage error. */
void options_parse(int argc, char **argv, struct options *out);

static inline bool options_use_shim(const struct options *options)
{
	return !options->pid || options->inject;
}

void options_free(struct options *options);

/* Whether any pattern matches the callee. */
bool patterns_match(const pattern_list *patterns, const char *object, const char *symbol);
