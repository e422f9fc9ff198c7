/* What the samples that fell in one place add up to, and the ratios that follow. */
#pragma once

#include "lib/formats/perfdata/event.h"

/* A counter is an event's meaning. PERF_MEANS_CLOCK holds nanoseconds. */
#define COUNTERS PERF_MEANS_NOTHING

struct counter_sum {
	double samples, sum, squares;
	double products; /* of each value and the counter_base value read at the same instant */
};

static inline void counter_add(struct counter_sum *into, const struct counter_sum *from)
{
	into->samples += from->samples;
	into->sum += from->sum;
	into->squares += from->squares;
	into->products += from->products;
}

/* Keeps a share of the samples, each as it is. */
static inline void counter_scale_samples(struct counter_sum *sum, double share)
{
	*sum = (struct counter_sum){ share * sum->samples, share * sum->sum, share * sum->squares,
				     share * sum->products };
}

/* All zeroes is an empty one. */
struct tally {
	struct counter_sum of[COUNTERS];
};

/* A figure and half its 95% interval. Both are NAN where it is unknown. */
struct estimate {
	double value, error;
};

#define Z_95 1.96

/* A ratio needs this many samples of what it divides by. */
#define RATIO_SAMPLES_MIN 20

/* What a counter is divided by: cycles for instructions, instructions for misses, and so on. */
enum perf_meaning counter_base(enum perf_meaning counter);

/* The counter that holds another's part on one kind of core, from 1; PERF_MEANS_OTHER if none. */
enum perf_meaning counter_on_kind(enum perf_meaning counter, int kind);

/* `base` is the value of the counter's base read by the same sample, or 0. */
void tally_add(struct tally *tally, enum perf_meaning counter, double value, double base);

void tally_merge(struct tally *into, const struct tally *from);

/* Multiplies each counter's values by its factor. Numbers of samples stay. */
void tally_scale(struct tally *tally, const double factors[COUNTERS]);

struct estimate tally_sum(const struct tally *tally, enum perf_meaning counter);

/* A counter divided by its base. */
struct estimate tally_ratio(const struct tally *tally, enum perf_meaning counter);

/* For the many places that get no sample, whose tally is NULL. */
const struct tally *tally_or_empty(const struct tally *tally);
struct tally *tally_needed(struct tally **tally); /* for the caller to free */
