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

static void take_off_cpu(void *context, const struct thread *thread, const struct site *site,
			 const struct record_off_cpu *row)
{
	struct wake_total *rest = untraced(context, thread, site);

	rest->count += (double)row->blocks;
	rest->blocked_ns += (double)row->blocked_ns;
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

static void take_wakes(void *context, const struct thread *thread, const struct site *site,
		       const struct record_wakes *row, const struct waker *waker)
{
	struct wake_total *sum = wake_total(context, thread, site, waker, row->preempted);

	sum->count += (double)row->count;
	sum->blocked_ns += (double)row->blocked_ns;
	sum->uninterruptible_ns += (double)row->uninterruptible_ns;
	sum->queued_ns += (double)row->queued_ns;
	sum->max_queued_ns = fmax(sum->max_queued_ns, (double)row->max_queued_ns);
	add_to_queue(context, thread, row);
	if (row->preempted)
		return;
	sum = untraced(context, thread, site);
	sum->count -= (double)row->count;
	sum->blocked_ns -= (double)row->blocked_ns + (double)row->queued_ns;
}

static void take_syscalls(void *context, const struct thread *thread, const struct site *site,
			  const struct record_syscalls *row, const char *name)
{
	struct trace_totals *totals = context;
	bool in_libc = site->edge && !strcmp(site->callee->name, COMPONENT_LIBC);
	struct syscall_key key = { in_libc ? site->edge->caller : site->callee,
				   in_libc ? site->edge : NULL, name };
	/* Each run has its own copy of a name. */
	CLEANUP(freep) char *text = mem_format("%p %p %s", key.component, key.through, name);
	void **slot = index_slot(&totals->syscall_index, text, strlen(text));
	struct syscall_total *sum = *slot;

	(void)thread;
	if (!sum) {
		*slot = *vec_add(&totals->syscalls) = sum = NEW(struct syscall_total);
		sum->key = key;
	}
	sum->count += (double)row->count;
	sum->errors += (double)row->errors;
	sum->total_ns += (double)row->total_ns;
	sum->off_cpu_ns += (double)row->off_cpu_ns;
	sum->max_ns = fmax(sum->max_ns, (double)row->max_ns);
}

struct observer trace_totals_observer(struct trace_totals *totals)
{
	return (struct observer){ totals, .off_cpu = take_off_cpu, .wakes = take_wakes,
				  .syscalls = take_syscalls };
}

void trace_totals_finish(struct trace_totals *totals, const struct profile *profile)
{
	double runs = fmax(1, (double)profile->selected_runs);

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
