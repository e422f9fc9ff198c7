#include "sampler/perf/rings.h"

#include <errno.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/decode.h"
#include "sampler/perf/ring.h"

/* A ring that has a record to give. */
struct front {
	uint64_t time;
	size_t ring;
};

struct rings {
	struct ring *at;
	size_t count;
	struct front *heap; /* the earliest first */
	uint64_t spare[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static void unmap_all(struct rings *rings)
{
	for (size_t i = 0; i < rings->count; i++)
		ring_unmap(&rings->at[i]);
}

static int map_all(struct rings *rings, const int *fds, size_t size)
{
	int rc = 0;

	for (size_t i = 0; i < rings->count && !rc; i++)
		rc = ring_map(&rings->at[i], fds[i], size);
	if (rc < 0)
		unmap_all(rings);
	return rc;
}

int rings_map(const int *fds, size_t count, size_t size, struct rings **out)
{
	struct rings *rings = NEW(struct rings);
	int rc;

	rings->at = mem_zeroed(count, sizeof(*rings->at));
	rings->heap = mem_zeroed(count, sizeof(*rings->heap));
	rings->count = count;
	do {
		rc = map_all(rings, fds, size);
		size /= 2;
	} while ((rc == -EPERM || rc == -ENOMEM) && size >= (size_t)getpagesize());
	if (rc < 0)
		rings_unmap(rings);
	else
		*out = rings;
	return rc;
}

size_t rings_size(const struct rings *rings)
{
	return rings->at->size;
}

void rings_unmap(struct rings *rings)
{
	if (!rings)
		return;
	unmap_all(rings);
	free(rings->at);
	free(rings->heap);
	free(rings);
}

static void sift_down(struct front *heap, size_t count, size_t at)
{
	struct front moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && heap[child + 1].time < heap[child].time)
			child++;
		if (moving.time <= heap[child].time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

/* Finds the time of the ring's next record, and says whether that is due. */
static bool look_ahead(struct rings *rings, struct perf_decoder *decoder, struct front *front,
		       uint64_t until_ns)
{
	const void *record = ring_peek(&rings->at[front->ring], rings->spare);

	if (record)
		front->time = perf_decode_time(decoder, record);
	return record && front->time <= until_ns;
}

void rings_drain(struct rings *rings, struct perf_decoder *decoder, uint64_t until_ns,
		 void (*take)(const void *record, size_t ring, void *context), void *context)
{
	struct front *heap = rings->heap;
	size_t due = 0;

	for (size_t i = 0; i < rings->count; i++) {
		ring_refresh(&rings->at[i]);
		heap[due].ring = i;
		due += look_ahead(rings, decoder, &heap[due], until_ns);
	}
	for (size_t i = due / 2; i--;)
		sift_down(heap, due, i);
	while (due) {
		struct ring *ring = &rings->at[heap->ring];
		const void *record = ring_peek(ring, rings->spare);

		take(record, heap->ring, context);
		ring_skip(ring, record);
		if (!look_ahead(rings, decoder, heap, until_ns)) {
			ring_release(ring);
			heap[0] = heap[--due];
		}
		sift_down(heap, due, 0);
	}
}
