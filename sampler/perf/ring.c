#include "sampler/perf/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int ring_map(struct ring *ring, int fd, size_t size)
{
	size_t page = getpagesize();
	uint8_t *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (base == MAP_FAILED)
		return -errno;
	*ring = (struct ring){ .control = (void *)base, .data = base + page, .size = size };
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->size);
	ring->control = NULL;
}

void ring_refresh(struct ring *ring)
{
	/* Acquire: the records were written before the head that covers them. */
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

const void *ring_peek(const struct ring *ring, void *spare)
{
	if (ring->tail == ring->head)
		return NULL;

	/* Records are multiples of 8 bytes, so a header never wraps. */
	size_t start = ring->tail & (ring->size - 1), room = ring->size - start;
	const struct perf_event_header *header = (const void *)(ring->data + start);

	if (header->size <= room)
		return header;
	memcpy(spare, header, room);
	memcpy((uint8_t *)spare + room, ring->data, header->size - room);
	return spare;
}

void ring_skip(struct ring *ring, const void *record)
{
	ring->tail += ((const struct perf_event_header *)record)->size;
}

void ring_release(struct ring *ring)
{
	/* Release: our reads are over before the kernel may write there again. */
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
