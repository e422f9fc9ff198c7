/*
 * The recordings of one parallel job, set on one clock. A launcher's ranks each write a part: a
 * whole recording, in a subfolder of the one that the user named.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/vec.h"
#include "lib/formats/recording/records.h"

#define JOB_PART_PREFIX "part-"
#define JOB_PARTS_MAX 65536

/* The keys of the facts that a part adds. */
#define FACT_RANK "rank"
#define FACT_RANKS "ranks"
#define FACT_JOB "job"
#define FACT_CLOCK_ERROR "clock_error_ns" /* missing unless the host's clock is synchronised */
/* These tell jobs apart where the launcher gives them no id, or the same one. */
#define FACT_LAUNCHER "launcher"     /* the recorder's parent process, if that says anything */
#define FACT_LAUNCHED "launched_ns"  /* when the recorder began, by the wall clock */
#define FACT_REPLACED "replaced_ns"  /* the same, of the part that had this one's name */
#define FACT_GENERATION "generation" /* how many like jobs in a row had a part of that name */

struct error;

struct job_part {
	char *path;
	char *name; /* "rank 3", or its folder's name */
	char *host, *job, *launcher;
	int64_t rank, ranks;    /* -1 if unknown */
	int64_t clock_error_ns; /* likewise */
	/* Of its first run: the start on its own clocks, and how long after the job's that is. */
	int64_t start_ns, realtime_ns, offset_ns;
	int64_t launched_ns, replaced_ns, generation;
};

struct job_choice {
	const char *part;  /* a rank or a part's name, to keep only that one; may be NULL */
	bool align_starts; /* as if all had begun together */
};

/* All zeroes is an empty one. */
struct job {
	VEC(struct job_part) parts; /* by rank; at least one */
	VEC(char *) warnings, notes;
};

/* Whether a folder holds parts. */
bool job_has_parts(const char *path);

/* Lists what some paths hold, each a recording or a folder of parts. Reads only their beginnings.
 */
int job_open(struct job *job, const char *const *paths, size_t count,
	     const struct job_choice *choice, struct error *err);

void job_release(struct job *job);
