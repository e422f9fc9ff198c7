/*
 * Puts records in time order. perf copies each CPU's ring in turn and then marks the end of a
 * round, so no later record is older than the newest of the round before. Where the marks are
 * missing or far apart, the older half is let go whenever the queue reaches its bound.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"

struct order_entry {
	uint64_t time;
	uint32_t offset, size;
};

/* All zeroes is an empty one. */
struct order {
	VEC(struct order_entry) entries;
	size_t taken, ready; /* entries from `taken` up to `ready` can be handed out */
	uint8_t *bytes;
	size_t used, capacity;
	size_t peers; /* other queues that share the bound */
	uint64_t newest, newest_of_last_round;
};

/* Copies the record. Add records and end rounds only while none is ready. */
void order_add(struct order *order, uint64_t time, const void *record, size_t size);

void order_end_round(struct order *order);

/* Makes every record ready. */
void order_end(struct order *order);

static inline bool order_ready(const struct order *order)
{
	return order->taken < order->ready;
}

/* The time of the oldest ready record. */
static inline uint64_t order_time(const struct order *order)
{
	return order->entries.at[order->taken].time;
}

/* Takes that record, which lasts until the queue is next added to or ended. */
const void *order_take(struct order *order);

void order_free(struct order *order);
