/*
 * A device stamps each operation during the call that issues it, which bounds how far the two
 * clocks are apart. The highest lower bound is within a microsecond or so of the truth, and the
 * upper bounds bring it back where the clocks drift.
 */
#include "sampler/operations/devices.h"

#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define LANES_MAX 32                  /* of a device; beyond them, operations are shown in turn */
#define SPAN_MAX_NS (1ULL << 50)      /* two weeks: a longer operation is a driver's mistake */
#define STAMP_MASK ((1ULL << 62) - 1) /* leaves room for differences */

struct device {
	int64_t ahead_ns; /* the host's clock, of the device's */
	int64_t busy_until_ns;
	size_t lane_count;
	struct device_lane {
		int64_t own_ns, host_ns; /* the end of its last, by each clock */
	} lanes[LANES_MAX];
};

bool device_work_add(device_work_list *list, int64_t pid, const struct record_operation *record,
		     const struct arena_operation *sent, int64_t returned_ns)
{
	uint64_t total_ns = sent->end_ns - sent->start_ns;
	uint64_t queued_ns = sent->start_ns - MIN(sent->queued_ns, sent->start_ns);

	if (!sent->end_ns || total_ns > SPAN_MAX_NS)
		return false;

	struct device_work *work = vec_add(list);

	*work = (struct device_work){ *record, pid,
				      .start_ns = (int64_t)(sent->start_ns & STAMP_MASK) };
	work->record.total_ns = work->record.max_ns = (int64_t)total_ns;
	work->record.queued_ns = queued_ns > SPAN_MAX_NS ? 0 : (int64_t)queued_ns;
	work->record.call_ns = MAX(returned_ns - record->start_ns, 0);

	int64_t issue_ns = work->start_ns - work->record.queued_ns;

	work->least_ahead = record->start_ns - issue_ns;
	work->most_ahead =
		MIN(returned_ns - issue_ns, record->end_ns - work->start_ns - (int64_t)total_ns);
	return true;
}

/* Of the free lanes, the one that was busy last: it most likely held what this one waited for. */
static struct device_lane *choose_lane(struct device *device, int64_t own_ns, int64_t host_ns)
{
	struct device_lane *best = NULL, *soonest = device->lanes;

	for (struct device_lane *lane = device->lanes; lane < device->lanes + device->lane_count;
	     lane++) {
		if ((lane->own_ns <= own_ns || lane->host_ns <= host_ns) &&
		    (!best || lane->host_ns > best->host_ns))
			best = lane;
		soonest = lane->host_ns < soonest->host_ns ? lane : soonest;
	}
	return best
		       ?: device->lane_count < LANES_MAX ? &device->lanes[device->lane_count++]
							 : soonest;
}

static void place(struct device *device, struct device_work *work)
{
	struct record_operation *record = &work->record;

	device->ahead_ns = MAX(MIN(device->ahead_ns, work->most_ahead), work->least_ahead);
	record->start_ns = work->start_ns + device->ahead_ns;

	struct device_lane *lane = choose_lane(device, work->start_ns, record->start_ns);

	if (lane->own_ns <= work->start_ns)
		record->start_ns = MAX(record->start_ns, lane->host_ns);
	record->end_ns = record->start_ns + record->total_ns;
	record->lane = lane - device->lanes;
	if (device->busy_until_ns)
		record->starved_ns =
			MAX(record->start_ns - record->queued_ns - device->busy_until_ns, 0);
	device->busy_until_ns = MAX(device->busy_until_ns, record->end_ns);
	*lane = (struct device_lane){ work->start_ns + record->total_ns, record->end_ns };
}

static int by_device(const struct device_work *a, const struct device_work *b)
{
	return COMPARE(a->pid, b->pid) ?: COMPARE(a->record.device, b->record.device);
}

static int work_order(const void *left, const void *right)
{
	const struct device_work *a = left, *b = right;

	return by_device(a, b) ?: COMPARE(a->start_ns, b->start_ns)
			       ?: COMPARE(a->record.total_ns, b->record.total_ns);
}

void devices_place(struct index **devices, device_work_list *list)
{
	vec_sort(list, work_order);
	for (size_t first = 0, end; first < list->n; first = end) {
		const int64_t key[] = { list->at[first].pid, list->at[first].record.device };
		void **slot = index_slot(devices, key, sizeof(key));
		struct device *device = *slot;

		if (!device) {
			*slot = device = NEW(struct device);
			device->ahead_ns = INT64_MIN;
		}
		for (end = first; end < list->n && !by_device(&list->at[first], &list->at[end]);
		     end++)
			device->ahead_ns = MAX(device->ahead_ns, list->at[end].least_ahead);
		for (size_t i = first; i < end; i++)
			place(device, &list->at[i]);
	}
}
