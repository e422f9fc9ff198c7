/* How fast the CPU ran, from the shim's readings. docs/diff.md has the method. */
#pragma once

#include <math.h>

#include "lib/formats/recording/records.h"

#define GAUGE_READINGS_MIN 3

/* Sums of record_gauge's. */
struct gauge {
	double readings, serial, parallel;
};

static inline struct gauge gauge_of(const struct record_gauge *reading)
{
	return (struct gauge){ 1, (double)reading->serial, (double)reading->parallel };
}

static inline void gauge_add(struct gauge *sum, struct gauge more)
{
	sum->readings += more.readings;
	sum->serial += more.serial;
	sum->parallel += more.parallel;
}

/* The mean clock rate; NAN from too few readings. */
static inline double gauge_ghz(struct gauge gauge)
{
	return gauge.readings >= GAUGE_READINGS_MIN ? gauge.serial / gauge.readings / 1000 : NAN;
}

/* Likewise the additions that fitted in a cycle, which are fewer on a shared core. */
static inline double gauge_width(struct gauge gauge)
{
	return gauge.readings >= GAUGE_READINGS_MIN ? gauge.parallel / gauge.serial : NAN;
}
