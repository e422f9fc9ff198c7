/* The reading end of one perf ring buffer. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
	struct perf_event_mmap_page *control; /* NULL if not mapped */
	const uint8_t *data;
	size_t size;
	uint64_t head, tail;
};

/* `size` is a power of two, of at least a page. Returns -errno on failure. */
int ring_map(struct ring *ring, int fd, size_t size);

/* Accepts a ring that is not mapped. */
void ring_unmap(struct ring *ring);

/* Lets ring_peek see what the kernel has written so far. */
void ring_refresh(struct ring *ring);

/* The oldest record, or NULL. One that wraps around is joined in `spare`, which holds 64 KiB. */
const void *ring_peek(const struct ring *ring, void *spare);

/* Steps over the record that ring_peek gave. */
void ring_skip(struct ring *ring, const void *record);

/* Gives the space of the records stepped over back to the kernel. */
void ring_release(struct ring *ring);
