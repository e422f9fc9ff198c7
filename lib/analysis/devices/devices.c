#include "lib/analysis/devices/devices.h"

#include <sys/param.h>

#include "lib/analysis/waits/model.h"
#include "lib/profile/operations.h"

/* Of a thread's ticks and waits, for each time that a device starves: it keeps the work linear. */
#define ASKED 32

/* Each total, with what is needed only to make it. */
struct launch_sum {
	struct launch_total total; /* first: freed through it */
	struct votes origins;
};

struct device_sum {
	struct device_total total; /* likewise */
	struct votes work, waits, stacks;
};

/* One process's use of a device. */
struct use {
	int64_t busy_until_ns, singles_until_ns;
	size_t lanes;
};

struct summing {
	const struct history *history;
	struct devices *out;
	struct index *by_origin, *by_line, *by_name, *uses;
	double count, summed;
};

void devices_path(const struct site *site, const struct stack *stack, spot_list *path)
{
	struct site *call = (struct site *)site;

	/* Wherever they are installed, these are not the user's own. */
	while (stack_has_callers(stack) &&
	       name_matches(stack_component(stack)->name,
			    GLOBS("libOpenCL*", "libcuda.so*", "libcudart*", "libcupti*")))
		stack = stack->caller;
	path_of_charge(&(struct charge){ .context = call,
					 .call = call,
					 .function = site->callee->unknown,
					 .stack = stack,
					 .placed = true },
		       path);
}

static struct device_sum *device_of(struct summing *s, const struct thread *lane)
{
	void **slot = index_pair_slot(&s->by_name, lane->device, NULL);

	if (!*slot) {
		struct device_sum *sum = *slot = NEW(struct device_sum);

		sum->total.name = lane->device;
		*vec_add(&s->out->devices) = &sum->total;
	}
	return *slot;
}

static struct use *use_of(struct summing *s, const struct thread *lane)
{
	const intptr_t key[] = { (intptr_t)lane->run, lane->pid, (intptr_t)lane->device };
	void **slot = index_slot(&s->uses, key, sizeof(key));

	return *slot = *slot ?: NEW(struct use);
}

static struct launch_sum *launch_at_line(struct summing *s, const struct operation *operation)
{
	spot_list path = { 0 };

	devices_path(operation->site, operation->stack, &path);

	const struct spot *own = path_own_spot(&path) ?: &(struct spot){ 0 };
	const intptr_t key[] = { (intptr_t)operation->function, (intptr_t)operation->lane->device,
				 (intptr_t)own->function, own->line };
	void **slot = index_slot(&s->by_line, key, sizeof(key));

	vec_free(&path);
	if (!*slot) {
		struct launch_sum *sum = *slot = NEW(struct launch_sum);

		sum->total = (struct launch_total){ operation->sum.kind, operation->name,
						    operation->lane->device, .bytes = NAN };
		*vec_add(&s->out->launches) = &sum->total;
	}
	return *slot;
}

static struct launch_sum *launch_of(struct summing *s, const struct operation *operation)
{
	const void *key[] = { operation->function, operation->lane->device, operation->site,
			      operation->stack };
	void **slot = index_slot(&s->by_origin, key, sizeof(key));

	return *slot = *slot ?: launch_at_line(s, operation);
}

static void add_launch(struct summing *s, const struct operation *operation, double share)
{
	const struct record_operation *figures = &operation->sum;
	struct launch_sum *sum = launch_of(s, operation);
	struct launch_total *total = &sum->total;
	struct device_total *device = &device_of(s, operation->lane)->total;

	total->count += share * (double)figures->count;
	total->total_ns += share * (double)figures->total_ns;
	total->queued_ns += share * (double)figures->queued_ns;
	total->call_ns += share * (double)figures->call_ns;
	total->max_ns = fmax(total->max_ns, (double)figures->max_ns);
	if (figures->bytes)
		total->bytes = or_zero(total->bytes) + share * (double)figures->bytes;
	*(figures->kind == OPERATION_KERNEL ? &device->kernel_ns : &device->copy_ns) +=
		share * (double)figures->total_ns;
	votes_add(&sum->origins, operation->site, operation->stack, (double)figures->total_ns + 1);
	s->count += (double)figures->count;
	s->summed += operation_is_sum(operation) ? (double)figures->count : 0;
}

/* `weight` is the share of that time in which the device starved. */
static void ask_issuer(struct device_sum *device, const struct lane *lane, double from, double to,
		       double weight)
{
	size_t first = count_upto(&lane->ticks, .time, from),
	       end = count_upto(&lane->ticks, .time, to);
	size_t stride = (end - first) / ASKED + 1;

	for (; first < end; first += stride) {
		const struct tick *tick = &lane->ticks.at[first];

		votes_add(&device->work, tick->activity, NULL, weight * tick->ns * (double)stride);
		votes_add(&device->stacks, tick->activity, tick->stack,
			  weight * tick->ns * (double)stride);
	}
	first = count_upto(&lane->periods, .end, from);
	end = MIN(count_upto(&lane->periods, .start, to), first + ASKED);
	for (const struct period *wait = lane->periods.at + first; first < end; first++, wait++)
		if (wait->kind != WAIT_DEVICE)
			votes_add(&device->waits, wait->site, wait->stack,
				  weight * overlap(wait->start, wait->end, from, to));
}

/* The recorder could not know of a long operation that was still running beside this one. */
static void add_starving(struct summing *s, const struct track *track,
			 const struct operation *operation, double share)
{
	const struct record_operation *sum = &operation->sum;
	struct use *use = use_of(s, operation->lane);
	struct device_sum *device = device_of(s, operation->lane);
	const struct lane *issuer = history_lane(s->history, operation->thread);
	bool is_sum = operation_is_sum(operation);
	int64_t to_ns = is_sum ? sum->end_ns : sum->start_ns - sum->queued_ns;
	int64_t from_ns =
		is_sum ? MIN(sum->start_ns, to_ns - sum->starved_ns) : to_ns - sum->starved_ns;

	from_ns = MAX(MAX(from_ns, use->singles_until_ns), track->run->from_ns);
	if (!is_sum)
		use->singles_until_ns = MAX(use->singles_until_ns, sum->end_ns);
	if (from_ns >= to_ns || !sum->starved_ns)
		return;

	double starved_ns = (double)MIN(sum->starved_ns, to_ns - from_ns);

	device->total.starved_ns += share * starved_ns;
	if (issuer)
		ask_issuer(device, issuer, track_time(track, from_ns), track_time(track, to_ns),
			   starved_ns / (double)(to_ns - from_ns));
}

static int earlier_stint(const void *a, const void *b)
{
	return COMPARE(((const struct stint *)a)->start_ns, ((const struct stint *)b)->start_ns);
}

static void add_busy_time(struct summing *s, const struct run *run)
{
	stint_list stints = { 0 };

	operations_lay(run, &stints);
	vec_sort(&stints, earlier_stint);

	CLEANUP(freep) double *awaited_ns = devices_share_waits(run, &stints);

	vec_each(stint, &stints) {
		const struct thread *lane = stint->operation->lane;
		struct use *use = use_of(s, lane);
		int64_t ns = stint->end_ns - MAX(stint->start_ns, use->busy_until_ns);

		device_of(s, lane)->total.busy_ns += (double)MAX(ns, 0) / s->history->runs;
		use->busy_until_ns = MAX(use->busy_until_ns, stint->end_ns);
		if (operation_share(run, stint->operation) > 0)
			launch_of(s, stint->operation)->total.awaited_ns +=
				awaited_ns[stint - stints.at] / s->history->runs;
	}
	vec_free(&stints);
}

static void add_lane(struct summing *s, const struct lane *lane)
{
	struct device_total *device = &device_of(s, lane->thread)->total;
	size_t lanes = ++use_of(s, lane->thread)->lanes;

	device->lanes = MAX(device->lanes, lanes);
	vec_each(tick, &lane->ticks)
		if (tick->critical && !strcmp(tick->function->component->name, COMPONENT_COPY))
			device->critical_copy_ns += tick->ns / s->history->runs;
}

static void add_track(struct summing *s, const struct track *track)
{
	vec_each(operation, &track->run->timeline->operations) {
		double share = operation_share(track->run, operation) / s->history->runs;

		if (!operation->function || share <= 0)
			continue;
		add_launch(s, operation, share);
		add_starving(s, track, operation, share);
	}
	add_busy_time(s, track->run);
	profile_each(lane, &track->actors)
		if (lane->thread->device)
			add_lane(s, lane);
}

static void finish_device(struct device_sum *sum)
{
	struct device_total *device = &sum->total;

	if (sum->waits.best.weight > sum->work.best.weight) {
		device->starving_wait = sum->waits.best.first;
		device->starving_stack = sum->waits.best.second;
	} else {
		device->starving_work = sum->work.best.first;
		if (sum->stacks.best.first == device->starving_work)
			device->starving_stack = sum->stacks.best.second;
	}
	votes_free(&sum->work);
	votes_free(&sum->waits);
	votes_free(&sum->stacks);
}

static int longer_launch(const void *left, const void *right)
{
	const struct launch_total *a = *(struct launch_total *const *)left;
	const struct launch_total *b = *(struct launch_total *const *)right;

	return COMPARE(b->total_ns, a->total_ns) ?: strcmp(a->name, b->name);
}

static int busier_device(const void *left, const void *right)
{
	const struct device_total *a = *(struct device_total *const *)left;
	const struct device_total *b = *(struct device_total *const *)right;

	return COMPARE(b->busy_ns, a->busy_ns) ?: strcmp(a->name, b->name);
}

void devices_analyse(struct devices *devices, const struct history *history)
{
	struct summing s = { history, .out = devices };

	profile_each(track, &history->parts)
		add_track(&s, track);
	profile_each(launch, &devices->launches) {
		struct votes *origins = &((struct launch_sum *)launch)->origins;

		launch->site = origins->best.first;
		devices_path(launch->site, origins->best.second, &launch->path);
		votes_free(origins);
	}
	profile_each(device, &devices->devices)
		finish_device((struct device_sum *)device);
	vec_sort(&devices->launches, longer_launch);
	vec_sort(&devices->devices, busier_device);
	devices->folded = s.count > 0 ? s.summed / s.count : 0;
	index_free(&s.by_origin, NULL);
	index_free(&s.by_line, NULL);
	index_free(&s.by_name, NULL);
	index_free(&s.uses, free);
}

void devices_release(struct devices *devices)
{
	profile_each(launch, &devices->launches) {
		vec_free(&launch->path);
		free(launch);
	}
	profile_each(device, &devices->devices)
		free(device);
	vec_free(&devices->launches);
	vec_free(&devices->devices);
	vec_free(&devices->troubles);
}
