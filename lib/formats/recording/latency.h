/* The buckets of a RECORD_LATENCY. Each spans at most 1/64 of its least latency. */
#pragma once

#include <stddef.h>

#include "lib/formats/recording/records.h"

#define LATENCY_PRECISION_BITS 6
#define LATENCY_BUCKETS (64 << LATENCY_PRECISION_BITS)

static inline size_t latency_bucket_of(int64_t latency_ns)
{
	uint64_t value = latency_ns > 0 ? latency_ns : 0;
	int shift =
		63 - __builtin_clzll(value | 1U << LATENCY_PRECISION_BITS) - LATENCY_PRECISION_BITS;

	return ((size_t)shift << LATENCY_PRECISION_BITS) + (value >> shift);
}

/* An empty one. */
static inline struct record_latency latency_bucket(size_t index)
{
	size_t shift = index >> LATENCY_PRECISION_BITS ? (index >> LATENCY_PRECISION_BITS) - 1 : 0;

	return (struct record_latency){
		.low_ns = (int64_t)((index - (shift << LATENCY_PRECISION_BITS)) << shift),
		.width_ns = (int64_t)(1ULL << shift),
	};
}
