#include "lib/formats/perfdata/order.h"

#include <sys/param.h>

#include "lib/base/util.h"

#define QUEUE_BYTES_MAX (48U << 20)
#define QUEUE_RECORDS_MAX (1U << 19)

static int by_offset(const void *left, const void *right)
{
	const struct order_entry *a = left, *b = right;

	return COMPARE(a->offset, b->offset);
}

static int by_time(const void *left, const void *right)
{
	const struct order_entry *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : by_offset(a, b);
}

static void sort_by_time(struct order *order)
{
	for (size_t i = 1; i < order->entries.n; i++) {
		if (order->entries.at[i].time < order->entries.at[i - 1].time) {
			vec_sort(&order->entries, by_time);
			return;
		}
	}
}

/* Drops the records that were taken, and moves the rest to the front. */
static void compact(struct order *order)
{
	if (!order->ready)
		return;
	order->entries.n -= order->ready;
	memmove(order->entries.at, order->entries.at + order->ready,
		order->entries.n * sizeof(*order->entries.at));
	order->taken = order->ready = order->used = 0;
	vec_sort(&order->entries, by_offset);
	vec_each(entry, &order->entries) {
		memmove(order->bytes + order->used, order->bytes + entry->offset, entry->size);
		entry->offset = order->used;
		order->used += entry->size;
	}
}

void order_add(struct order *order, uint64_t time, const void *record, size_t size)
{
	size_t padded = roundup(size, sizeof(uint64_t));

	compact(order);
	if (order->used + padded > order->capacity) {
		order->capacity = 2 * (order->used + padded);
		order->bytes = mem_resize(order->bytes, order->capacity, 1);
	}
	memcpy(order->bytes + order->used, record, size);
	*vec_add(&order->entries) = (struct order_entry){ time, order->used, padded };
	order->used += padded;
	order->newest = MAX(order->newest, time);
	if (order->used * (order->peers + 1) >= QUEUE_BYTES_MAX ||
	    order->entries.n * (order->peers + 1) >= QUEUE_RECORDS_MAX) {
		sort_by_time(order);
		order->ready = (order->entries.n + 1) / 2;
	}
}

static void release_until(struct order *order, uint64_t time)
{
	compact(order);
	sort_by_time(order);
	while (order->ready < order->entries.n && order->entries.at[order->ready].time <= time)
		order->ready++;
}

void order_end_round(struct order *order)
{
	release_until(order, order->newest_of_last_round);
	order->newest_of_last_round = order->newest;
}

void order_end(struct order *order)
{
	release_until(order, UINT64_MAX);
}

const void *order_take(struct order *order)
{
	return order->bytes + order->entries.at[order->taken++].offset;
}

void order_free(struct order *order)
{
	vec_free(&order->entries);
	free(order->bytes);
}
