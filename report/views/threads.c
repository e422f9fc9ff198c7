/* Threads and processes. */
#include "lib/analysis/hot/process_labels.h"
#include "lib/base/util.h"
#include "report/page/arrange.h"
#include "report/page/view.h"
#include "report/sections/counters.h"
#include "report/sections/parts.h"

static const struct column thread_columns[] = {
	{ .key = "run", .title = "Run", .unit = UNIT_ID },
	{ .key = "part", .title = "Part", .unit = UNIT_NAME },
	{ .key = "pid", .title = "PID", .unit = UNIT_ID, .spare = 2 },
	{ .key = "tid", .title = "TID", .unit = UNIT_ID },
	{ .key = "name", .unit = UNIT_NAME },
	{ .key = "label", .title = "Thread", .unit = UNIT_NAME, .flags = COLUMN_PROSE },
	{ .key = "busiest", .title = "Mostly in", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ 0 },
};

static const struct column process_columns[] = {
	{ .key = "run", .title = "Run", .unit = UNIT_ID },
	{ .key = "part", .title = "Part", .unit = UNIT_NAME },
	{ .key = "pid", .title = "PID", .unit = UNIT_ID },
	{ .key = "parent_pid",
	  .title = "Parent",
	  .unit = UNIT_ID,
	  .flags = COLUMN_SPARSE,
	  .spare = 2 },
	{ .key = "name", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "label", .title = "Program", .unit = UNIT_NAME, .flags = COLUMN_PROSE },
	{ .key = "command", .unit = UNIT_NAME },
	{ .key = "threads", .title = "Threads", .unit = UNIT_COUNT },
	{ 0 },
};

static const struct column time_columns[] = {
	{ .key = "start_ns", .title = "Start", .unit = UNIT_NS, .spare = 4 },
	{ .key = "time_ns", .title = "Time", .unit = UNIT_NS },
	{ .key = "on_cpu_ns", .title = "On CPU", .unit = UNIT_NS },
	{ .key = "blocked_ns", .title = "Blocked", .unit = UNIT_NS },
	{ .key = "preempted_ns", .title = "Preempted", .unit = UNIT_NS, .spare = 1 },
	{ .key = "waiting_ns", .title = "In waits", .unit = UNIT_NS },
	{ .key = "calls", .title = "Calls", .unit = UNIT_COUNT, .spare = 3 },
	{ .key = "samples", .title = "Samples", .unit = UNIT_COUNT, .spare = 5 },
	{ 0 },
};

static struct table *add_table(struct page *page, const struct profile *profile, const char *key,
			       const struct column *columns)
{
	struct table *table = page_table(page, key, columns);

	table_extend(table, time_columns);
	table_extend(table, counter_columns);
	table->shown = ROWS_MANY;
	if (profile->selected_runs == 1)
		table_hide(table, "run");
	if (profile->has_switches)
		table_hide(table, "waiting_ns");
	return table;
}

static void set_times(struct table *table, const struct profile *profile,
		      const struct thread *thread)
{
	const struct run *run = profile->runs.at[thread->run];
	double run_start_ns = (double)run->start.start_ns - (double)run->offset_ns;

	table_number(table, "run", (double)run->number);
	table_text(table, "part", run->part ? run->part->name : NULL);
	table_number(table, "pid", (double)thread->pid);
	table_number(table, "start_ns", fmax(0, (double)thread->start_ns - run_start_ns));
	table_number(table, "time_ns", thread->time_ns);
	table_number(table, "on_cpu_ns",
		     thread->time_ns - thread->blocked_ns - thread->preempted_ns);
	table_number(table, "blocked_ns", thread->blocked_ns);
	table_number(table, "preempted_ns", thread->preempted_ns);
	table_number(table, "waiting_ns", thread->waiting_ns);
	table_number(table, "calls", thread->calls);
	if (profile->has_samples)
		table_number(table, "samples", thread->tally.of[PERF_MEANS_CLOCK].samples);
	table_counters(table, profile, &thread->tally);
}

static void sort_by_work(struct table *table, const struct profile *profile)
{
	if (profile->has_switches)
		table_sort(table, "on_cpu_ns");
	else
		table_sort(table, profile->has_calls ? "time_ns" : "samples");
}

/* The command of a lone process heads the page. */
static const char *label_of(const struct process_labels *labels, const struct thread *thread,
			    const char *name)
{
	const char *label = thread->command && thread->process && labels->of.n > 1
				    ? labels->of.at[thread->process->index]
				    : NULL;

	return label ? label : *name ? name : NULL;
}

static void add_threads(struct page *page, const struct profile *profile,
			const struct process_labels *labels)
{
	struct table *table = add_table(page, profile, "threads", thread_columns);

	profile_each(thread, &profile->threads) {
		if (!thread_is_shown(thread))
			continue;
		table_row(table);
		table_number(table, "tid", (double)thread->tid);
		table_text(table, "name", *thread->name ? thread->name : NULL);
		table_text(table, "label", label_of(labels, thread, thread->name));
		table_text(table, "busiest", thread->busiest ? thread->busiest->name : NULL);
		set_times(table, profile, thread);
	}
	sort_by_work(table, profile);
}

struct process_sum {
	size_t threads;
	struct thread all; /* their figures together, with the first one's ids and start */
};

static void add_to_process(struct process_sum *sum, const struct thread *thread)
{
	if (!sum->threads++) {
		sum->all = *thread;
		return;
	}
	sum->all.time_ns += thread->time_ns;
	sum->all.blocked_ns += thread->blocked_ns;
	sum->all.preempted_ns += thread->preempted_ns;
	sum->all.waiting_ns += thread->waiting_ns;
	sum->all.calls += thread->calls;
	tally_merge(&sum->all.tally, &thread->tally);
}

static void add_processes(struct page *page, const struct profile *profile,
			  const struct process_labels *labels)
{
	struct table *table = add_table(page, profile, "processes", process_columns);
	CLEANUP(freep) struct process_sum *sums = mem_zeroed(profile->processes.n, sizeof(*sums));
	bool threaded = false;

	profile_each(thread, &profile->threads)
		if (thread->process && thread_is_shown(thread))
			add_to_process(&sums[thread->process->index], thread);
	profile_each(process, &profile->processes) {
		const struct process_sum *sum = &sums[process->index];

		if (!sum->threads)
			continue;

		const char *name = process->executable ? process->executable->name : sum->all.name;

		threaded |= sum->threads > 1;
		table_row(table);
		table_number(table, "parent_pid",
			     process->parent_pid ? (double)process->parent_pid : NAN);
		table_text(table, "name", name);
		table_text(table, "label", label_of(labels, &sum->all, name));
		table_text(table, "command", sum->all.command);
		table_number(table, "threads", (double)sum->threads);
		set_times(table, profile, &sum->all);
	}
	/* In text it would repeat the threads. */
	table->json_only = !threaded;
	sort_by_work(table, profile);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;

	CLEANUP(process_labels_release) struct process_labels labels;

	process_labels_init(&labels, profile);
	page_introduce(page, profile);
	add_processes(page, profile, &labels);
	add_threads(page, profile, &labels);
	page_add(page, SECTION_SENTENCE,
		 "--pid=PID or --thread=TID cuts any view to one of these.");
	return 0;
}

const struct view threads_view = {
	.flag = { .name = "threads", .help = "processes and threads" },
	.build = build,
};
