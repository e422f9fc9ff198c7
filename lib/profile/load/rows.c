/* Adds an epoch's rows to the timeline, as far as they lie in the range that is to be loaded. */
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/load/loader.h"

static void add_usage(const struct row *row, const struct call_figures *whole)
{
	const struct loader *loader = row->loader;
	struct usage usage = { row->thread, .site = row->site };

	if (usage_in_range(loader->run, loader->epoch_start_ns, loader->epoch_end_ns, whole,
			   &usage.sum))
		*vec_add(&row->interval->usages) = usage;
}

static void add_calls(const struct row *row, const struct record_calls *calls)
{
	add_usage(row, &(struct call_figures){ .count = (double)calls->count,
					       .timed = (double)calls->timed,
					       .probes = (double)calls->probes,
					       .represented = (double)calls->represented,
					       .open = (double)calls->open,
					       .total_ns = (double)calls->total_ns,
					       .max_ns = (double)calls->max_ns,
					       .context_ns = (double)calls->context_ns,
					       .estimated_ns = (double)calls->estimated_ns,
					       .overhead_ns = (double)calls->overhead_ns });
}

static void add_off_cpu(const struct row *row, const struct record_off_cpu *off)
{
	add_usage(row, &(struct call_figures){ .blocked_ns = (double)off->blocked_ns,
					       .preempted_ns = (double)off->preempted_ns,
					       .blocks = (double)off->blocks,
					       .preemptions = (double)off->preemptions });
}

struct waker rows_waker(struct loader *loader, const struct record_waker *record)
{
	const struct task *task = loader_task(loader, record->thread);

	if (record->source == WAKE_THREAD && task)
		return (struct waker){ WAKE_THREAD, .thread = task->thread,
				       .site = loader_site(loader, record->site) };
	if (record->source == WAKE_OUTSIDER)
		return (struct waker){ WAKE_OUTSIDER,
				       .outsider = loader_label(loader, record->outsider) };
	return (struct waker){ .source = record->source == WAKE_INTERRUPT ? WAKE_INTERRUPT
									  : WAKE_UNTRACED };
}

void rows_add_wakes(struct loader *loader, const struct wakes *wakes)
{
	const struct waker *waker = &wakes->waker;
	const uintptr_t key[] = { (uintptr_t)wakes->thread,   (uintptr_t)wakes->site,
				  (uintptr_t)waker->thread,   (uintptr_t)waker->site,
				  (uintptr_t)waker->outsider, waker->source,
				  !wakes->sum.preempted };
	void **slot = index_slot(&loader->sums, key, sizeof(key));

	if (!*slot) {
		*slot = *vec_add(&loader->run->timeline->wakes) = NEW(struct wakes);
		*(struct wakes *)*slot = *wakes;
		return;
	}

	struct record_wakes *sum = &((struct wakes *)*slot)->sum;

	sum->count = add_saturating(sum->count, wakes->sum.count);
	sum->blocked_ns = add_saturating(sum->blocked_ns, wakes->sum.blocked_ns);
	sum->uninterruptible_ns =
		add_saturating(sum->uninterruptible_ns, wakes->sum.uninterruptible_ns);
	sum->queued_ns = add_saturating(sum->queued_ns, wakes->sum.queued_ns);
	if (wakes->sum.max_queued_ns > sum->max_queued_ns)
		sum->max_queued_ns = wakes->sum.max_queued_ns;
}

static void add_wakes(const struct row *row, const struct record_wakes *record)
{
	const struct wakes wakes = { row->thread, row->site,
				     rows_waker(row->loader, &record->waker), *record };

	if (wakes.waker.source && row->share > 0)
		rows_add_wakes(row->loader, &wakes);
}

static void add_syscalls(const struct row *row, const struct record_syscalls *record)
{
	const char *name = loader_label(row->loader, record->name) ?: NAME_UNKNOWN;
	const void *key[] = { row->thread, row->site, name };

	if (row->share == 0)
		return;

	void **slot = index_slot(&row->loader->sums, key, sizeof(key));
	struct syscalls *sum = *slot;

	if (!sum) {
		*slot = *vec_add(&row->loader->run->timeline->syscalls) = sum =
			NEW(struct syscalls);
		*sum = (struct syscalls){ row->thread, row->site, .name = name };
	}
	sum->count += row->share * (double)record->count;
	sum->errors += row->share * (double)record->errors;
	sum->total_ns += row->share * (double)record->total_ns;
	sum->off_cpu_ns += row->share * (double)record->off_cpu_ns;
	sum->max_ns = fmax(sum->max_ns, (double)record->max_ns);
}

/* A thread's root is known from its rows. One that the shim saw outranks one that it did not. */
static void learn_root(struct task *task, struct site *site)
{
	if (!site->edge && (!task->root || !(site->flags & SITE_UNSEEN)))
		task->root = site;
}

bool rows_add(struct loader *loader, const struct record *record)
{
	/* Every kind of row begins with its thread and its site. */
	struct task *task = loader_task(loader, record->calls.thread);
	struct site *site = loader_site(loader, record->calls.site);

	if (!task || !site)
		return false;

	const struct row row = { loader, loader_interval(loader), task->thread, site,
				 timeline_share(loader->run, loader->epoch_start_ns,
						loader->epoch_end_ns, 0) };

	if (record->kind == RECORD_CALLS)
		learn_root(task, site);
	if (!task->selected || !row.interval)
		return true;
	if (record->kind == RECORD_CALLS)
		add_calls(&row, &record->calls);
	else if (record->kind == RECORD_OFF_CPU)
		add_off_cpu(&row, &record->off_cpu);
	else if (record->kind == RECORD_HELD)
		waits_add_held(&row, &record->held);
	else if (record->kind == RECORD_WAKES)
		add_wakes(&row, &record->wakes);
	else if (record->kind == RECORD_SYSCALLS)
		add_syscalls(&row, &record->syscalls);
	else
		waits_add(&row, &record->wait);
	return true;
}
