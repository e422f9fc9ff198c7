/* Adds an epoch's rows to their sites and threads, as far as they lie in the selected range. */
#include "lib/base/hashmap.h"
#include "lib/profile/load/loader.h"

struct row {
	struct loader *loader;
	const struct observer *observer;
	struct thread *thread;
	struct site *site;
	double start_ns, end_ns; /* of its epoch */
};

/*
 * The share of a row's time that is in the range. A thread that sits in one context is written
 * seldom, so a time longer than the epoch reaches back from the epoch's end.
 */
static double share_in_range(const struct row *row, double time_ns)
{
	double start = fmin(row->start_ns, row->end_ns - time_ns);
	double from = (double)row->loader->from_ns, to = (double)row->loader->to_ns;

	if ((from <= start && row->end_ns <= to) || row->loader->options->selection.spans)
		return 1;
	if (row->end_ns <= start)
		return 0;
	return fmax(0, fmin(row->end_ns, to) - fmax(start, from)) / (row->end_ns - start);
}

static double time_in_range(const struct row *row, int64_t time_ns)
{
	return (double)time_ns * share_in_range(row, (double)time_ns);
}

static bool span_in_range(const struct row *row, int64_t start_ns, int64_t duration_ns)
{
	return start_ns < row->loader->to_ns &&
	       add_saturating(start_ns, duration_ns) >= row->loader->from_ns;
}

static void add_calls(const struct row *row, const struct record_calls *calls)
{
	struct call_figures *sum = &row->site->figures;
	double share = share_in_range(row, 0);
	double context_ns = time_in_range(row, calls->context_ns);
	double total_ns = time_in_range(row, calls->total_ns);
	double estimated_ns = share * (double)calls->estimated_ns;
	double overhead_ns = share * (double)calls->overhead_ns;

	if (share == 0 && context_ns == 0 && total_ns == 0)
		return;
	sum->count += share * (double)calls->count;
	sum->timed += share * (double)calls->timed;
	sum->probes += share * (double)calls->probes;
	sum->represented += share * (double)calls->represented;
	sum->open += share * (double)calls->open;
	sum->total_ns += total_ns;
	sum->max_ns = fmax(sum->max_ns, (double)calls->max_ns);
	sum->context_ns += context_ns;
	sum->estimated_ns += estimated_ns;
	sum->overhead_ns += overhead_ns;

	struct residence *residence = loader_residence(row->loader, row->thread, row->site->callee);

	residence->exact_ns += context_ns + estimated_ns - overhead_ns;
	residence->logged_ns += context_ns;
	row->thread->time_ns += context_ns;
	row->thread->calls += share * (double)calls->count;
	if (row->site->edge && row->site->edge->wait_kind)
		row->thread->waiting_ns += context_ns;
	if (row->observer->calls)
		row->observer->calls(row->observer->context, row->thread, row->site, calls);
}

static void add_off_cpu(const struct row *row, const struct record_off_cpu *off)
{
	struct call_figures *sum = &row->site->figures;
	double share = share_in_range(row, (double)off->blocked_ns + (double)off->preempted_ns);

	if (share == 0)
		return;
	sum->blocked_ns += share * (double)off->blocked_ns;
	sum->preempted_ns += share * (double)off->preempted_ns;
	sum->blocks += share * (double)off->blocks;
	sum->preemptions += share * (double)off->preemptions;
	row->thread->blocked_ns += share * (double)off->blocked_ns;
	row->thread->preempted_ns += share * (double)off->preempted_ns;
	if (row->observer->off_cpu)
		row->observer->off_cpu(row->observer->context, row->thread, row->site, off);
}

static const char *label_of(const struct row *row, int64_t id)
{
	return index_find(row->loader->labels, &id, sizeof(id));
}

static struct waker resolve_waker(const struct row *row, const struct record_waker *record)
{
	const struct task *task = loader_task(row->loader, record->thread);

	if (record->source == WAKE_THREAD && task)
		return (struct waker){ WAKE_THREAD, .thread = task->thread,
				       .site = loader_site(row->loader, record->site) };
	if (record->source == WAKE_OUTSIDER)
		return (struct waker){ WAKE_OUTSIDER, .outsider = label_of(row, record->outsider) };
	return (struct waker){ .source = record->source == WAKE_INTERRUPT ? WAKE_INTERRUPT
									  : WAKE_UNTRACED };
}

static void show_stretch(const struct row *row, const struct record_stretch *stretch)
{
	const struct observer *observer = row->observer;

	if (!span_in_range(row, stretch->start_ns, stretch->duration_ns))
		return;
	if (observer->stretch)
		observer->stretch(observer->context, row->thread, row->site, stretch);

	struct waker waker = resolve_waker(row, &stretch->waker);

	if (observer->any_wait)
		observer->any_wait(
			observer->context,
			&(struct joined_wait){ .thread = row->thread,
					       .site = row->site,
					       .stretch = stretch,
					       .waker = waker,
					       .name = label_of(row, stretch->peek.name) });
	if (observer->woken && waker.source)
		observer->woken(observer->context, row->thread, row->site, stretch, &waker);
}

static void show_wakes(const struct row *row, const struct record_wakes *wakes)
{
	if (!row->observer->wakes || share_in_range(row, 0) == 0)
		return;

	struct waker waker = resolve_waker(row, &wakes->waker);

	if (waker.source)
		row->observer->wakes(row->observer->context, row->thread, row->site, wakes, &waker);
}

static void show_syscalls(const struct row *row, const struct record_syscalls *calls)
{
	if (row->observer->syscalls && share_in_range(row, 0) > 0)
		row->observer->syscalls(row->observer->context, row->thread, row->site, calls,
					label_of(row, calls->name) ?: NAME_UNKNOWN);
}

static void show_wait(const struct row *row, const struct record_wait *wait)
{
	const struct observer *observer = row->observer;

	if (wait->count ? share_in_range(row, 0) == 0
			: !span_in_range(row, wait->start_ns, wait->duration_ns))
		return;

	const struct record_waker waker = { WAKE_THREAD, .thread = wait->waker_thread };
	struct joined_wait joined = { .thread = row->thread,
				      .site = row->site,
				      .wait = wait,
				      .waker = resolve_waker(row, &waker),
				      .holder_site = loader_site(row->loader, wait->holder_site),
				      .name = label_of(row, wait->name) };

	joined.waker.site = loader_site(row->loader, wait->waker_site);
	if (observer->wait && !wait->count)
		observer->wait(observer->context, row->thread, row->site, wait, joined.waker.thread,
			       joined.waker.site);
	if (observer->any_wait)
		observer->any_wait(observer->context, &joined);
}

static void show_held(const struct row *row, const struct record_held *held)
{
	const struct task *holder = loader_task(row->loader, held->holder);

	if (row->observer->held && share_in_range(row, row->end_ns - (double)held->start_ns) > 0)
		row->observer->held(row->observer->context, row->thread, row->site, held,
				    holder ? holder->thread : NULL);
}

bool rows_add(struct loader *loader, const struct record *record, int64_t start_ns, int64_t end_ns)
{
	/* Every kind of row begins with its thread and its site. */
	const struct task *task = loader_task(loader, record->calls.thread);
	struct site *site = loader_site(loader, record->calls.site);

	if (!task || !site)
		return false;
	if (!task->selected)
		return true;

	const struct row row = {
		.loader = loader,
		.observer = &loader->options->observer,
		.thread = task->thread,
		.site = site,
		.start_ns = (double)start_ns,
		.end_ns = (double)end_ns,
	};

	if (record->kind == RECORD_CALLS)
		add_calls(&row, &record->calls);
	else if (record->kind == RECORD_OFF_CPU)
		add_off_cpu(&row, &record->off_cpu);
	else if (record->kind == RECORD_STRETCH)
		show_stretch(&row, &record->stretch);
	else if (record->kind == RECORD_HELD)
		show_held(&row, &record->held);
	else if (record->kind == RECORD_WAKES)
		show_wakes(&row, &record->wakes);
	else if (record->kind == RECORD_SYSCALLS)
		show_syscalls(&row, &record->syscalls);
	else
		show_wait(&row, &record->wait);
	return true;
}
