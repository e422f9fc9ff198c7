/* Who woke each thread, and how long it then waited for a CPU. */
#include "lib/analysis/hot/tracepoint_totals.h"
#include "lib/base/util.h"
#include "report/page/arrange.h"
#include "report/page/format.h"
#include "report/page/view.h"
#include "report/sections/parts.h"

#define WELL_TRACED 0.9

static const struct column figure_columns[] = {
	{ .key = "woken_queued_ns", .unit = UNIT_NS },
	{ .key = "preempted_ns", .unit = UNIT_NS },
	{ .key = "traced_share", .unit = UNIT_SHARE },
	{ 0 },
};

static const struct column waker_columns[] = {
	{ .key = "thread", .title = "Thread", .unit = UNIT_NAME },
	{ .key = "caller",
	  .title = "Caller",
	  .unit = UNIT_NAME,
	  .flags = COLUMN_OWNER,
	  .spare = 2 },
	{ .key = "function", .title = "Waits in", .unit = UNIT_SYMBOL },
	{ .key = "by", .title = "Woken by", .unit = UNIT_NAME },
	{ .key = "waker.kind", .unit = UNIT_WORD },
	{ .key = "waker.name", .unit = UNIT_NAME },
	{ .key = "waker.component", .title = "From", .unit = UNIT_NAME, .spare = 3 },
	{ .key = "waker.function", .title = "In", .unit = UNIT_SYMBOL },
	{ .key = "count", .title = "Times", .unit = UNIT_COUNT, .spare = 1 },
	{ .key = "blocked_ns", .title = "Blocked", .unit = UNIT_NS },
	{ .key = "uninterruptible_ns",
	  .title = "State D",
	  .unit = UNIT_NS,
	  .flags = COLUMN_SPARSE,
	  .spare = 4 },
	{ .key = "queued_ns", .title = "Queued", .unit = UNIT_NS },
	{ .key = "max_queued_ns", .unit = UNIT_NS },
	{ 0 },
};

static const struct column rival_columns[] = {
	{ .key = "thread", .title = "Thread", .unit = UNIT_NAME },
	{ .key = "by", .title = "Lost its CPU to", .unit = UNIT_NAME },
	{ .key = "waker.kind", .unit = UNIT_WORD },
	{ .key = "waker.name", .unit = UNIT_NAME },
	{ .key = "count", .title = "Times", .unit = UNIT_COUNT },
	{ .key = "queued_ns", .title = "Queued", .unit = UNIT_NS },
	{ .key = "max_queued_ns", .title = "Longest", .unit = UNIT_NS },
	{ 0 },
};

static const struct column queue_columns[] = {
	{ .key = "tid", .title = "TID", .unit = UNIT_ID },
	{ .key = "thread", .title = "Thread", .unit = UNIT_NAME },
	{ .key = "queued_ns", .title = "Queued", .unit = UNIT_NS },
	{ .key = "preempted_ns", .title = "Preempted", .unit = UNIT_NS },
	{ .key = "woken_queued_ns", .title = "Once woken", .unit = UNIT_NS },
	{ .key = "mean_delay_ns", .title = "Per wake-up", .unit = UNIT_NS },
	{ .key = "max_queued_ns", .title = "Longest", .unit = UNIT_NS, .spare = 1 },
	{ 0 },
};

static const char *kind_of(const struct wake_key *key)
{
	static const char *const kinds[WAKE_SOURCES] = { "untraced", "thread", "outsider",
							 "interrupt" };

	return key->other_process ? "process" : kinds[key->source];
}

static void set_waker(struct table *table, const struct wake_key *key)
{
	const struct party *waker = &key->waker;
	CLEANUP(freep)
	char *by = mem_format("%s%s(%s)", waker->name, *waker->name ? " " : "", kind_of(key));

	table_text(table, "by", by);
	table_text(table, "waker.kind", kind_of(key));
	table_text(table, "waker.name", *waker->name ? waker->name : NULL);
	table_text(table, "waker.component", waker->component ? waker->component->name : NULL);
	table_text(table, "waker.function", waker->edge ? waker->edge->symbol : NULL);
}

static void add_row(struct table *table, const struct wake_total *sum)
{
	const struct party *thread = &sum->key.thread;

	table_row(table);
	table_text(table, "thread", thread->name);
	table_text(table, "caller", thread->component ? thread->component->name : NULL);
	table_text(table, "function", thread->edge ? thread->edge->symbol : NULL);
	set_waker(table, &sum->key);
	table_number(table, "count", sum->count);
	table_number(table, "blocked_ns", sum->blocked_ns);
	if (sum->key.source == WAKE_UNTRACED)
		return;
	table_number(table, "uninterruptible_ns", sum->uninterruptible_ns);
	table_number(table, "queued_ns", sum->queued_ns);
	table_number(table, "max_queued_ns", sum->max_queued_ns);
}

static void add_wakes(struct page *page, const struct profile *profile,
		      const struct trace_totals *totals, bool preempted)
{
	struct table *table = preempted ? page_table(page, "preemptions", rival_columns)
					: page_table(page, "wakers", waker_columns);

	table->shown = preempted ? ROWS_SOME / 2 : ROWS_SOME;
	profile_each(sum, &totals->wakes)
		if (profile->has_wakers && sum->key.preempted == preempted && sum->count > 0 &&
		    sum->blocked_ns >= 0)
			add_row(table, sum);
	table_sort(table, preempted ? "queued_ns" : "blocked_ns");
}

static struct queue_total queue_of(const struct profile *profile, const struct trace_totals *totals,
				   const struct thread *thread)
{
	struct queue_total queue = { 0 };

	if (thread->index < totals->queues.n)
		queue = totals->queues.at[thread->index];
	if (!profile->has_wakers)
		queue = (struct queue_total){ NAN, NAN, NAN, NAN };
	if (profile->has_switches) /* whether traced or not */
		queue.preempted_ns = thread->preempted_ns;
	return queue;
}

static void add_queues(struct page *page, const struct profile *profile,
		       const struct trace_totals *totals)
{
	struct table *table = page_table(page, "run_queue", queue_columns);

	table->shown = ROWS_SOME / 2;
	profile_each(thread, &profile->threads) {
		struct queue_total queue = queue_of(profile, totals, thread);

		if (!(queue.wakes > 0 || queue.preempted_ns > 0))
			continue;
		table_row(table);
		table_number(table, "tid", (double)thread->tid);
		table_text(table, "thread", thread->name);
		table_number(table, "queued_ns", queue.woken_ns + queue.preempted_ns);
		table_number(table, "preempted_ns", queue.preempted_ns);
		table_number(table, "woken_queued_ns", queue.woken_ns);
		table_number(table, "mean_delay_ns", queue.woken_ns / queue.wakes);
		table_number(table, "max_queued_ns", queue.max_ns);
	}
	table_sort(table, profile->has_wakers ? "queued_ns" : "preempted_ns");
}

/* Of the times that a thread blocked. */
static double traced_share(const struct profile *profile, const struct trace_totals *totals)
{
	double all = 0, traced = 0;

	profile_each(sum, &totals->wakes) {
		all += sum->key.preempted ? 0 : sum->count;
		traced += sum->key.preempted || !sum->key.source ? 0 : sum->count;
	}
	return profile->has_wakers && profile->has_switches && all > 0 ? fmin(1, traced / all)
								       : NAN;
}

static void add_reading(struct page *page, const struct profile *profile,
			const struct trace_totals *totals)
{
	struct table *figures = page_figures(page, "sched", figure_columns);
	double woken_ns = 0, preempted_ns = 0, share = traced_share(profile, totals);

	profile_each(thread, &profile->threads) {
		struct queue_total queue = queue_of(profile, totals, thread);

		woken_ns += queue.woken_ns / (double)profile->selected_runs;
		preempted_ns += queue.preempted_ns / (double)profile->selected_runs;
	}
	figures->json_only = true;
	table_number(figures, "woken_queued_ns", woken_ns);
	table_number(figures, "preempted_ns", preempted_ns);
	table_number(figures, "traced_share", share);
	if (profile->has_wakers)
		page_add(page, SECTION_SENTENCE,
			 "Threads queued for a CPU for %s: %s preempted, and %s once woken.",
			 format_ns(woken_ns + preempted_ns).text, format_ns(preempted_ns).text,
			 format_ns(woken_ns).text);
	else if (profile->source == SOURCE_RECORDING)
		page_add(
			page, SECTION_WARNING,
			"No wakers, and no delay after a wake-up: the scheduler's tracepoints were "
			"not recorded. scaler-record --check says what they need.");
	else
		page_add(page, SECTION_WARNING,
			 "No wakers: this file has no sched_switch. perf sched record makes one "
			 "that has.");
	if (share < WELL_TRACED)
		page_add(
			page, SECTION_WARNING,
			"Only %s of wake-ups were traced, so time queued is a lower bound. Tracing "
			"pauses while switches are very frequent, unless you record with "
			"--sched=always.",
			format_share(share).text);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	CLEANUP(trace_totals_release) struct trace_totals totals = { 0 };
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	trace_totals_init(&totals, profile);
	page_introduce(page, profile);
	add_reading(page, profile, &totals);
	add_wakes(page, profile, &totals, false);
	add_wakes(page, profile, &totals, true);
	add_queues(page, profile, &totals);
	return 0;
}

const struct view sched_view = {
	.flag = { .name = "sched", .help = "who woke each thread, and its delay on the run queue" },
	.build = build,
};
