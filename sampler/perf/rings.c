#include "sampler/perf/rings.h"

#include <errno.h>
#include <sys/epoll.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/formats/perfdata/decode.h"
#include "sampler/perf/ring.h"
#include "sampler/perf/ring_plan.h"

#define ALARMS_AT_ONCE 64

/* A ring that has a record to give. */
struct front {
	uint64_t time;
	size_t ring;
};

struct rings {
	struct ring *at;
	size_t count;
	int alarm;
	struct front *heap; /* the earliest first */
	uint64_t spare[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static void unmap_all(struct rings *rings)
{
	for (size_t i = 0; i < rings->count; i++)
		ring_unmap(&rings->at[i]);
}

static int map_all(struct rings *rings, const int *fds, const struct ring_plan *plan)
{
	int rc = 0;

	for (size_t i = 0; i < rings->count && !rc; i++)
		rc = ring_map(&rings->at[i], fds[i], ring_plan_size(plan, i));
	if (rc < 0)
		unmap_all(rings);
	return rc;
}

/* By edge, since an event whose threads have all ended is readable for ever. */
static void set_alarm(struct rings *rings, const int *fds, size_t wanted)
{
	for (size_t i = 0; i < rings->count; i++) {
		if (rings->at[i].size >= wanted)
			continue;
		if (rings->alarm < 0)
			rings->alarm = epoll_create1(EPOLL_CLOEXEC);
		epoll_ctl(rings->alarm, EPOLL_CTL_ADD, fds[i],
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	}
}

int rings_map(const int *fds, struct ring_plan *plan, struct rings **out)
{
	struct rings *rings = NEW(struct rings);
	int rc;

	rings->at = mem_zeroed(plan->count, sizeof(*rings->at));
	rings->heap = mem_zeroed(plan->count, sizeof(*rings->heap));
	rings->count = plan->count;
	rings->alarm = -1;
	do
		rc = map_all(rings, fds, plan);
	while ((rc == -EPERM || rc == -ENOMEM) && ring_plan_shrink(plan));
	if (rc < 0) {
		rings_unmap(rings);
		return rc;
	}
	set_alarm(rings, fds, plan->wanted);
	*out = rings;
	return 0;
}

int rings_alarm_fd(const struct rings *rings)
{
	return rings->alarm;
}

void rings_rearm(const struct rings *rings)
{
	struct epoll_event rung[ALARMS_AT_ONCE];

	epoll_wait(rings->alarm, rung, ALARMS_AT_ONCE, 0);
}

void rings_unmap(struct rings *rings)
{
	if (!rings)
		return;
	unmap_all(rings);
	fd_closep(&rings->alarm);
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
