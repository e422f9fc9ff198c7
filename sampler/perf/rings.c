#include "sampler/perf/rings.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/formats/perfdata/decode.h"
#include "sampler/perf/ring.h"
#include "sampler/perf/ring_plan.h"

#define ALARMS_AT_ONCE 64
#define PUMP_STACK_SIZE ((size_t)256 << 10)

/* Several seconds of one CPU's deepest stacks. Past it, the kernel drops records and counts them.
 */
#define SPILLED_MAX ((size_t)256 << 20)

typedef VEC(uint8_t) record_list;

struct queue {
	struct ring ring;
	int fd;
	record_list spilled; /* by the pump, since the last drain */
	record_list taken;   /* the drain's own, up to `read` handed over */
	size_t read;
};

/* A queue that has a record to give. */
struct front {
	uint64_t time;
	size_t ring;
};

struct rings {
	struct queue *at;
	size_t count;
	uint32_t stack_size;
	struct front *heap; /* the earliest first */

	pthread_t pump;
	bool is_pumping;
	int alarm, stop;

	pthread_mutex_t lock; /* of each queue's ring and spilled records, and what follows */
	size_t spilled;
	uint64_t spare[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

static void unmap_all(struct rings *rings)
{
	for (size_t i = 0; i < rings->count; i++)
		ring_unmap(&rings->at[i].ring);
}

static int map_all(struct rings *rings, const int *fds, const struct ring_plan *plan)
{
	int rc = 0;

	for (size_t i = 0; i < rings->count && !rc; i++) {
		rings->at[i].fd = fds[i];
		rc = ring_map(&rings->at[i].ring, fds[i], ring_plan_size(plan, i));
	}
	if (rc < 0)
		unmap_all(rings);
	return rc;
}

int rings_map(const int *fds, struct ring_plan *plan, struct rings **out)
{
	struct rings *rings = NEW(struct rings);
	int rc;

	rings->at = mem_zeroed(plan->count, sizeof(*rings->at));
	rings->heap = mem_zeroed(plan->count, sizeof(*rings->heap));
	rings->count = plan->count;
	rings->stack_size = plan->stack_size;
	rings->alarm = rings->stop = -1;
	pthread_mutex_init(&rings->lock, NULL);
	do
		rc = map_all(rings, fds, plan);
	while ((rc == -EPERM || rc == -ENOMEM) && ring_plan_shrink(plan));
	if (rc < 0) {
		rings_unmap(rings);
		return rc;
	}
	*out = rings;
	return 0;
}

/* Lengthens the list, and returns the new bytes. */
static uint8_t *extend(record_list *list, size_t size)
{
	if (!list->at || list->n + size > list->cap) {
		list->cap = 2 * (list->n + size);
		list->at = mem_resize(list->at, list->cap, 1);
	}
	list->n += size;
	return list->at + list->n - size;
}

/* A sample ends in the room for its stack's copy, between that size and the size that was used. */
static void add_record(record_list *list, const uint8_t *record, uint64_t room)
{
	struct perf_event_header header = *(const struct perf_event_header *)record;
	const uint64_t *used = (const uint64_t *)(record + header.size) - 1;
	size_t before = header.size - room - 2 * sizeof(*used);

	if (!room || header.type != PERF_RECORD_SAMPLE || before > header.size ||
	    *(const uint64_t *)(record + before) != room || *used >= room) {
		memcpy(extend(list, header.size), record, header.size);
		return;
	}

	uint64_t kept = MAX(roundup(*used, sizeof(*used)), sizeof(*used));

	header.size -= room - kept;

	uint8_t *copy = extend(list, header.size);

	memcpy(copy, record, header.size - sizeof(*used));
	memcpy(copy, &header, sizeof(header));
	memcpy(copy + before, &kept, sizeof(kept));
	memcpy(copy + header.size - sizeof(*used), used, sizeof(*used));
}

static void empty_ring(struct rings *rings, struct ring *ring, record_list *list)
{
	ring_refresh(ring);
	for (const void *record; (record = ring_peek(ring, rings->spare)); ring_skip(ring, record))
		add_record(list, record, rings->stack_size);
	ring_release(ring);
}

/* The kernel calls each time that half a ring has been written, whether or not it has been read. */
static void spill(struct rings *rings, struct queue *queue)
{
	pthread_mutex_lock(&rings->lock);
	ring_refresh(&queue->ring);
	if (queue->ring.head - queue->ring.tail >= queue->ring.size / 4 &&
	    rings->spilled < SPILLED_MAX) {
		rings->spilled -= queue->spilled.n;
		empty_ring(rings, &queue->ring, &queue->spilled);
		rings->spilled += queue->spilled.n;
	}
	pthread_mutex_unlock(&rings->lock);
}

static void *pump(void *argument)
{
	struct rings *rings = argument;
	struct epoll_event rung[ALARMS_AT_ONCE];

	for (;;) {
		int count = epoll_wait(rings->alarm, rung, ALARMS_AT_ONCE, -1);

		if (count < 0 && errno != EINTR)
			return NULL;
		for (int i = 0; i < count; i++) {
			if (!rung[i].data.ptr)
				return NULL;
			spill(rings, rung[i].data.ptr);
		}
	}
}

void rings_start_pump(struct rings *rings)
{
	pthread_attr_t attributes;

	rings->alarm = epoll_create1(EPOLL_CLOEXEC);
	rings->stop = eventfd(0, EFD_CLOEXEC);
	if (epoll_ctl(rings->alarm, EPOLL_CTL_ADD, rings->stop,
		      &(struct epoll_event){ .events = EPOLLIN }) < 0)
		return;
	/* By edge, since an event whose threads have all ended is readable for ever. */
	for (struct queue *queue = rings->at; queue < rings->at + rings->count; queue++)
		epoll_ctl(rings->alarm, EPOLL_CTL_ADD, queue->fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET, .data.ptr = queue });
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PUMP_STACK_SIZE);
	rings->is_pumping = !pthread_create(&rings->pump, &attributes, pump, rings);
	pthread_attr_destroy(&attributes);
}

void rings_unmap(struct rings *rings)
{
	if (!rings)
		return;
	if (rings->is_pumping) {
		eventfd_write(rings->stop, 1);
		pthread_join(rings->pump, NULL);
	}
	unmap_all(rings);
	for (size_t i = 0; i < rings->count; i++) {
		vec_free(&rings->at[i].spilled);
		vec_free(&rings->at[i].taken);
	}
	fd_closep(&rings->alarm);
	fd_closep(&rings->stop);
	free(rings->at);
	free(rings->heap);
	free(rings);
}

static void collect(struct rings *rings, struct queue *queue)
{
	record_list *taken = &queue->taken;

	if (queue->read)
		memmove(taken->at, taken->at + queue->read, taken->n -= queue->read);
	queue->read = 0;
	if (!taken->n && taken->cap > 2 * queue->ring.size)
		vec_free(taken);
	pthread_mutex_lock(&rings->lock);
	if (queue->spilled.n)
		memcpy(extend(taken, queue->spilled.n), queue->spilled.at, queue->spilled.n);
	rings->spilled -= queue->spilled.n;
	vec_free(&queue->spilled);
	empty_ring(rings, &queue->ring, taken);
	pthread_mutex_unlock(&rings->lock);
}

static const struct perf_event_header *next_record(const struct queue *queue)
{
	return queue->read < queue->taken.n ? (const void *)(queue->taken.at + queue->read) : NULL;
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
	const void *record = next_record(&rings->at[front->ring]);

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
		collect(rings, &rings->at[i]);
		heap[due].ring = i;
		due += look_ahead(rings, decoder, &heap[due], until_ns);
	}
	for (size_t i = due / 2; i--;)
		sift_down(heap, due, i);
	while (due) {
		struct queue *queue = &rings->at[heap->ring];
		const struct perf_event_header *record = next_record(queue);

		take(record, heap->ring, context);
		queue->read += record->size;
		if (!look_ahead(rings, decoder, heap, until_ns))
			heap[0] = heap[--due];
		sift_down(heap, due, 0);
	}
}
