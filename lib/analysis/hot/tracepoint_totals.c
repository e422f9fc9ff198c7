#include "lib/analysis/hot/tracepoint_totals.h"

#include <stdio.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

static void set_party(struct party *party, const char *name, const struct site *site)
{
	snprintf(party->name, sizeof(party->name), "%s", name ? name : "");
	if (!site)
		return;
	party->edge = site->edge;
	party->component = site->edge ? site->edge->caller : site->callee;
}

static struct wake_total *wake_total(struct trace_totals *totals, const struct thread *thread,
				     const struct site *site, const struct waker *waker,
				     bool preempted)
{
	struct wake_key key;

	memset(&key, 0, sizeof(key));
	set_party(&key.thread, thread->name, preempted ? NULL : site);
	set_party(&key.waker, waker->thread ? waker->thread->name : waker->outsider, waker->site);
	key.source = waker->source;
	key.other_process = waker->thread && waker->thread->pid != thread->pid;
	key.preempted = preempted;

	void **slot = index_slot(&totals->wake_index, &key, sizeof(key));

	if (!*slot) {
		*slot = *vec_add(&totals->wakes) = NEW(struct wake_total);
		((struct wake_total *)*slot)->key = key;
	}
	return *slot;
}

static struct wake_total *untraced(struct trace_totals *totals, const struct thread *thread,
				   const struct site *site)
{
	return wake_total(totals, thread, site, &(struct waker){ .source = WAKE_UNTRACED }, false);
}

static void add_usage(struct trace_totals *totals, const struct usage *usage)
{
	if (usage->sum.blocks == 0 && usage->sum.blocked_ns == 0)
		return;

	struct wake_total *rest = untraced(totals, usage->thread, usage->site);

	rest->count += usage->sum.blocks;
	rest->blocked_ns += usage->sum.blocked_ns;
}

static void add_to_queue(struct trace_totals *totals, const struct thread *thread,
			 const struct record_wakes *row)
{
	while (totals->queues.n <= thread->index)
		vec_add(&totals->queues);

	struct queue_total *queue = &totals->queues.at[thread->index];

	queue->wakes += row->preempted ? 0 : (double)row->count;
	*(row->preempted ? &queue->preempted_ns : &queue->woken_ns) += (double)row->queued_ns;
	queue->max_ns = fmax(queue->max_ns, (double)row->max_queued_ns);
}

static void add_wakes(struct trace_totals *totals, const struct wakes *wakes)
{
	const struct record_wakes *row = &wakes->sum;
	struct wake_total *sum =
		wake_total(totals, wakes->thread, wakes->site, &wakes->waker, row->preempted);

	sum->count += (double)row->count;
	sum->blocked_ns += (double)row->blocked_ns;
	sum->uninterruptible_ns += (double)row->uninterruptible_ns;
	sum->queued_ns += (double)row->queued_ns;
	sum->max_queued_ns = fmax(sum->max_queued_ns, (double)row->max_queued_ns);
	add_to_queue(totals, wakes->thread, row);
	if (row->preempted)
		return;
	sum = untraced(totals, wakes->thread, wakes->site);
	sum->count -= (double)row->count;
	sum->blocked_ns -= (double)row->blocked_ns + (double)row->queued_ns;
}

static void add_syscalls(struct trace_totals *totals, const struct syscalls *row)
{
	const struct site *site = row->site;
	bool in_libc = site->edge && !strcmp(site->callee->name, COMPONENT_LIBC);
	struct syscall_key key = { in_libc ? site->edge->caller : site->callee,
				   in_libc ? site->edge : NULL, row->name };
	void **slot = index_slot(&totals->syscall_index, &key, sizeof(key));
	struct syscall_total *sum = *slot;

	if (!sum) {
		*slot = *vec_add(&totals->syscalls) = sum = NEW(struct syscall_total);
		sum->key = key;
	}
	sum->count += row->count;
	sum->errors += row->errors;
	sum->total_ns += row->total_ns;
	sum->off_cpu_ns += row->off_cpu_ns;
	sum->max_ns = fmax(sum->max_ns, row->max_ns);
}

void trace_totals_init(struct trace_totals *totals, const struct profile *profile)
{
	double runs = fmax(1, (double)profile->selected_runs);

	*totals = (struct trace_totals){ 0 };
	each_interval(interval, run, profile) vec_each(usage, &interval->usages)
		add_usage(totals, usage);
	profile_each(run, &profile->selected) {
		profile_each(wakes, &run->timeline->wakes)
			add_wakes(totals, wakes);
		profile_each(calls, &run->timeline->syscalls)
			add_syscalls(totals, calls);
	}
	profile_each(sum, &totals->wakes) {
		sum->count /= runs;
		sum->blocked_ns /= runs;
		sum->uninterruptible_ns /= runs;
		sum->queued_ns /= runs;
	}
	profile_each(sum, &totals->syscalls) {
		sum->count /= runs;
		sum->errors /= runs;
		sum->total_ns /= runs;
		sum->off_cpu_ns /= runs;
	}
}

void trace_totals_release(struct trace_totals *totals)
{
	index_free(&totals->wake_index, free);
	index_free(&totals->syscall_index, free);
	vec_free(&totals->wakes);
	vec_free(&totals->queues);
	vec_free(&totals->syscalls);
}
