/* Adds operations to the timeline, within a bound on memory, and finds what ended each wait. */
#include "lib/profile/operations.h"

#include <inttypes.h>
#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/limits.h"
#include "lib/profile/load/loader.h"

#define OPERATIONS_MAX (1 << 18) /* of a run; beyond them, the brief ones are summed */
#define FIRST_LANE_TID (1 << 22) /* the kernel's ids stay below it */
#define SAMPLED_ONE_IN 256       /* of the brief messages, when they are first summed */
/* A device's clock is set by the host's to within less, so an end may seem this late. */
#define CLOCK_SLACK_NS (50 * NS_PER_US)

static const struct thread *lane_of(struct loader *loader, const struct thread *issuer,
				    const struct record_operation *record)
{
	const char *device = loader_label(loader, record->device) ?: NAME_UNKNOWN;
	const int64_t key[] = { issuer->pid, (intptr_t)device, record->lane };
	void **slot = index_slot(&loader->operations.lanes, key, sizeof(key));

	if (*slot)
		return *slot;

	struct thread *lane = *slot = profile_add_thread(loader->profile);

	lane->device = device;
	lane->name = record->lane
			     ? mem_format("%s, lane %" PRIu64, device, (uint64_t)record->lane + 1)
			     : mem_string(device);
	lane->pid = issuer->pid;
	lane->tid = FIRST_LANE_TID + loader->operations.lane_count++;
	lane->process = issuer->process;
	lane->start_ns = loader->run->start.start_ns;
	return lane;
}

static void sum_brief_ones(struct timeline *timeline, int64_t grain_ns)
{
	struct index *sums = NULL;
	size_t kept = 0;

	vec_each(next, &timeline->operations) {
		const intptr_t key[] = {
			(intptr_t)next->thread, (intptr_t)next->site, (intptr_t)next->stack,
			(intptr_t)next->name,   (intptr_t)next->lane, next->sum.kind,
			next->sum.self,         next->sum.peer,       next->sum.start_ns / grain_ns
		};
		bool stays = message_is_kept(&next->sum, grain_ns / (INTERVAL_NS / NS_PER_MS),
					     SAMPLED_ONE_IN * (grain_ns / INTERVAL_NS));
		void **slot = !stays && next->sum.end_ns - next->sum.start_ns < grain_ns
				      ? index_slot(&sums, key, sizeof(key))
				      : NULL;

		if (slot && *slot) {
			operation_add(&((struct operation *)*slot)->sum, &next->sum);
			continue;
		}
		if (slot)
			*slot = &timeline->operations.at[kept];
		timeline->operations.at[kept++] = *next;
	}
	timeline->operations.n = kept;
	index_free(&sums, NULL);
}

static bool is_figure(int64_t value)
{
	return value >= 0 && value < OPERATION_NS_MAX;
}

static bool is_sound(const struct record_operation *sum)
{
	return sum->count && is_figure(sum->count) && is_figure(sum->start_ns) &&
	       is_figure(sum->end_ns) && sum->start_ns <= sum->end_ns && is_figure(sum->total_ns) &&
	       is_figure(sum->queued_ns) && is_figure(sum->starved_ns) && is_figure(sum->call_ns) &&
	       is_figure(sum->bytes) && is_figure(sum->self) && is_figure(sum->peer) &&
	       (sum->kind >= OPERATION_DEVICE_WAIT) == !sum->device;
}

bool operations_add(struct loader *loader, const struct record_operation *record)
{
	const struct task *task = loader_task(loader, record->thread);
	struct site *site = loader_site(loader, record->site);
	struct timeline *timeline = loader->run->timeline;
	struct loaded_operations *state = &loader->operations;

	if ((uint64_t)record->kind >= OPERATION_KINDS) /* a later version's */
		return true;
	if (!task || !site || !is_sound(record))
		return false;
	if (!task->selected || record->end_ns < loader->run->from_ns ||
	    record->start_ns >= loader->run->to_ns)
		return true;

	struct operation *operation = vec_add(&timeline->operations);

	*operation = (struct operation){
		task->thread,
		site,
		stacks_find(loader, record->stack,
			    &(struct moment){ task->thread->pid, record->start_ns, site }),
		loader_label(loader, record->name) ?: NAME_UNKNOWN,
		.sum = *record,
	};
	if (record->device) {
		struct component *component = profile_component(
			loader->profile,
			record->kind == OPERATION_KERNEL ? COMPONENT_DEVICE : COMPONENT_COPY);

		operation->lane = lane_of(loader, task->thread, record);
		operation->function = profile_function(loader->profile, component, operation->name);
	}
	/* What is all different cannot shrink, so the next try waits for half as many more. */
	if (timeline->operations.n > MAX(OPERATIONS_MAX, state->least + state->least / 2)) {
		state->grain_ns = MIN(MAX(2 * state->grain_ns, INTERVAL_NS), OPERATION_NS_MAX);
		sum_brief_ones(timeline, state->grain_ns);
		state->least = timeline->operations.n;
	}
	return true;
}

/* When a wait ended, or from when some work may be what ended one. */
static int64_t turn_of(const struct operation *operation)
{
	const struct record_operation *sum = &operation->sum;

	if (operation_is_wait(operation))
		return sum->end_ns;
	return operation_is_sum(operation) ? sum->start_ns
					   : MAX(sum->start_ns, sum->end_ns - CLOCK_SLACK_NS);
}

static int by_process_and_turn(const void *left, const void *right)
{
	const struct operation *a = left, *b = right;

	return COMPARE(a->thread->pid, b->thread->pid) ?: COMPARE(turn_of(a), turn_of(b))
		       ?: COMPARE(operation_is_wait(a), operation_is_wait(b));
}

static int earlier(const void *left, const void *right)
{
	const struct operation *a = left, *b = right;

	return COMPARE(a->sum.start_ns, b->sum.start_ns) ?: COMPARE(a->sum.end_ns, b->sum.end_ns)
		       ?: COMPARE(a->thread->index, b->thread->index);
}

/* A wait ends as soon as it can, so it was for whatever ended last before it did. */
static void find_wakers(struct timeline *timeline)
{
	const struct operation *last = NULL;

	vec_sort(&timeline->operations, by_process_and_turn);
	vec_each(next, &timeline->operations) {
		if (last && last->thread->pid != next->thread->pid)
			last = NULL;
		if (next->function && (!last || next->sum.end_ns > last->sum.end_ns))
			last = next;
		if (operation_is_wait(next) && last) {
			next->lane = last->lane;
			next->wake_ns = MIN(last->sum.end_ns, next->sum.end_ns);
		}
	}
}

void operations_settle(struct loader *loader, int64_t from_ns)
{
	struct timeline *timeline = loader->run->timeline;
	size_t kept = 0;

	/* The sums of a damaged file may have wrapped. */
	vec_each(operation, &timeline->operations)
		if (is_sound(&operation->sum) && operation->sum.end_ns >= from_ns)
			timeline->operations.at[kept++] = *operation;
	timeline->operations.n = kept;
	find_wakers(timeline);
	vec_sort(&timeline->operations, earlier);
}

void operations_end_run(struct loader *loader)
{
	operations_settle(loader, 0);
	index_free(&loader->operations.lanes, NULL);
	loader->operations = (struct loaded_operations){ 0 };
}
