/* For records.h: what a runtime did for a thread, as an adapter saw it. */
#pragma once

#include <stdint.h>

enum operation_kind {
	OPERATION_KERNEL,
	OPERATION_COPY,        /* also a fill, a map or a migration */
	OPERATION_DEVICE_WAIT, /* a call in which the thread waits for its process's devices */
	OPERATION_KINDS
};

/*
 * One operation, or the sum of several alike that lay from start_ns to end_ns. It may come any
 * number of epochs after its end. Those on one lane of a device did not overlap.
 */
struct record_operation {
	int64_t thread, site, stack; /* that issued it */
	int64_t kind;
	int64_t name;   /* a label */
	int64_t device; /* a label, or 0 if the thread itself did it */
	int64_t lane;   /* from 0: a device has as many as it ever ran operations at once */
	int64_t count;
	int64_t start_ns, end_ns;
	int64_t total_ns, max_ns;
	int64_t bytes;      /* 0 if unknown */
	int64_t queued_ns;  /* from its issue to its start */
	int64_t starved_ns; /* from the end of the device's earlier work to its issue */
	int64_t call_ns;    /* of the call that issued it */
};

/* Sums wrap, since a file may hold any figures. */
static inline void operation_add(struct record_operation *into, const struct record_operation *from)
{
	__builtin_add_overflow(into->count, from->count, &into->count);
	__builtin_add_overflow(into->total_ns, from->total_ns, &into->total_ns);
	__builtin_add_overflow(into->bytes, from->bytes, &into->bytes);
	__builtin_add_overflow(into->queued_ns, from->queued_ns, &into->queued_ns);
	__builtin_add_overflow(into->starved_ns, from->starved_ns, &into->starved_ns);
	__builtin_add_overflow(into->call_ns, from->call_ns, &into->call_ns);
	if (from->start_ns < into->start_ns)
		into->start_ns = from->start_ns;
	if (from->end_ns > into->end_ns)
		into->end_ns = from->end_ns;
	if (from->max_ns > into->max_ns)
		into->max_ns = from->max_ns;
}
