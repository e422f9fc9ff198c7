/* Reads what perf stat printed, in any form and locale, out of whatever text surrounds it. */
#pragma once

#include <stdint.h>

#include "lib/base/vec.h"
#include "lib/formats/perfstat/name.h"

#define STAT_SIZE_MAX ((size_t)256 << 20)
#define STAT_EVENTS_MAX 4096
#define STAT_RUNS_MAX 10000

struct error;

/* Summed over intervals, CPUs and threads. Figures that the text lacks are NAN. */
struct stat_count {
	char *event;
	char *unit; /* "" for none; "ns" for every time */
	struct stat_name name;
	double count;
	double running; /* the share of the time that it counted, by which perf has scaled it */
	double spread;  /* with -r: the standard error, as a share */
	bool supported;
	double lines;
};

/* What one perf stat printed. */
struct stat_run {
	char *subject;  /* the command, "process id 12" or "system wide"; may be NULL */
	bool machine;   /* it counted CPUs, whatever ran on them */
	bool intervals; /* -I */
	double repeats; /* -r, of which all figures are the mean */
	double elapsed_ns, elapsed_spread, user_ns, system_ns;
	VEC(struct stat_count) counts;
};

/* All zeroes is an empty one. */
struct stat_text {
	VEC(struct stat_run) runs;
	VEC(char *) warnings;
};

/* Intervals count by their share in it. A to_ns of 0 is the end. */
struct stat_range {
	int64_t from_ns, to_ns;
};

/* Fails with -ENODATA if the bytes hold no counts. Release `out` in either case. */
int stat_text_read(const char *bytes, size_t size, struct stat_range range, struct stat_text *out,
		   struct error *err);

void stat_text_release(struct stat_text *text);
