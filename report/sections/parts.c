#include "report/sections/parts.h"

#include <stdio.h>
#include <sys/wait.h>

#include "lib/analysis/hot/counters.h"
#include "lib/base/secrets.h"
#include "lib/base/util.h"
#include "lib/profile/charge.h"
#include "lib/profile/operations.h"
#include "report/page/arrange.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/sections/counters.h"
#include "report/sections/uncounted.h"

static bool masks_secrets;

void facts_mask_secrets(void)
{
	masks_secrets = true;
}

char *fact_value(const struct fact *fact)
{
	static const char baseline[] = "--baseline=";

	if (masks_secrets && !strcmp(fact->key, "subject"))
		return secrets_mask_joined(fact->value);
	if (!masks_secrets || strncmp(fact->value, baseline, strlen(baseline)) != 0)
		return mem_string(fact->value);

	CLEANUP(freep) char *command = secrets_mask_script(fact->value + strlen(baseline));

	return mem_format("%s%s", baseline, command);
}

char *command_of(const struct profile *profile)
{
	struct secrets_state state = { 0 };
	char *command = NULL;
	size_t size, words = 0;
	FILE *out = open_memstream(&command, &size);

	if (!out)
		abort();
	vec_each(fact, &profile->facts) {
		bool is_word = !strcmp(fact->key, "arg");

		if (!is_word && strcmp(fact->key, "subject") != 0)
			continue;

		CLEANUP(freep)
		char *value = is_word && masks_secrets ? secrets_mask_word(&state, fact->value)
						       : fact_value(fact);
		CLEANUP(freep) char *quoted = is_word ? name_quoted(value) : NULL;

		fprintf(out, "%s%s", words++ ? " " : "", quoted ?: value);
	}
	fclose(out);
	return command;
}

char *ending_of(const struct run *run)
{
	int status = (int)(run->end.status & 0xffff);

	if (!run->complete)
		return mem_string("unfinished");
	if (run->end.ending)
		return mem_string(run->end.ending == ENDING_LEFT_RUNNING ? "left running"
									 : "ended");
	if (!WIFSIGNALED(status))
		return mem_format("exit %d", WEXITSTATUS(status));
	if (sigabbrev_np(WTERMSIG(status)))
		return mem_format("killed by SIG%s", sigabbrev_np(WTERMSIG(status)));
	return mem_format("killed by signal %d", WTERMSIG(status));
}

bool thread_is_shown(const struct thread *thread)
{
	return thread->time_ns > 0 || thread->calls > 0 ||
	       thread->tally.of[PERF_MEANS_CLOCK].samples > 0;
}

void page_notes(struct page *page, const struct profile *profile, enum note_level level)
{
	vec_each(note, &profile->notes)
		if (note->level == level)
			page_add(page, level == NOTE_INFO ? SECTION_NOTE : SECTION_WARNING, "%s",
				 note->text);
}

/* The first selected run that ended badly, or else the last. */
static const struct run *telling_run(const struct profile *profile)
{
	const struct run *telling = NULL;

	profile_each(run, &profile->runs)
		if (run->selected && (!telling || (telling->complete && !telling->end.status)))
			telling = run;
	return telling;
}

static void write_stat_scope(FILE *out, const struct profile *profile)
{
	if (profile->stat.repeats > 1)
		fprintf(out, "Mean of %s runs: ", format_count(profile->stat.repeats).text);
	if (profile->from_ns > 0)
		fprintf(out, "From %s: ", format_ns(profile->from_ns).text);
	fputs(isnan(profile->wall_ns) ? "Unknown" : format_ns(profile->wall_ns).text, out);
	if (!isnan(profile->stat.wall_spread))
		fprintf(out, " +- %s", format_share(profile->stat.wall_spread).text);
	fputs(" wall, counted by perf stat", out);
}

static void write_scope(FILE *out, const struct profile *profile)
{
	double runs = (double)profile->selected_runs, threads = 0, calls = 0;
	double samples = profile->main_event ? profile->main_event->samples : 0;

	profile_each(thread, &profile->threads)
		threads += thread_is_shown(thread);
	profile_each(edge, &profile->edges)
		calls += edge->figures.count;
	threads = round(threads / runs);
	if (runs > 1)
		fprintf(out, "Mean of %s runs: ", format_count(runs).text);
	if (profile->from_ns > 0)
		fprintf(out, "From %s: ", format_ns(profile->from_ns).text);
	else if (profile->partial)
		fputs("Selected: ", out);
	fprintf(out, "%s wall, %s thread%s", format_ns(profile->wall_ns).text,
		format_count(threads).text, plural(threads));
	if (profile->job.parts.n > 1)
		fprintf(out, " in %zu %s", profile->job.parts.n,
			profile->job.parts.at[0].rank < 0 ? "parts" : "ranks");
	if (profile->coverage < 1)
		fprintf(out, "; in the %s recorded", format_share(profile->coverage).text);
	if (profile->has_calls && !profile->attached)
		fprintf(out, ", %s call%s", format_count(calls).text, plural(calls));
	if (profile->has_samples)
		fprintf(out, ", %s sample%s%s", format_count(samples).text, plural(samples),
			runs > 1 ? " in all" : "");
	if (profile->source == SOURCE_RECORDING) {
		CLEANUP(freep) char *ending = ending_of(telling_run(profile));

		fprintf(out, "; %s", ending);
	} else if (profile->main_event) {
		fprintf(out, " of %s", profile->main_event->name);
	}
}

static void keep_command(struct page *page, const char *command)
{
	if (*command && !page->command)
		page->command = mem_string(command);
}

void page_note_command(struct page *page, const struct profile *profile)
{
	CLEANUP(freep) char *command = command_of(profile);

	keep_command(page, command);
}

void page_introduce(struct page *page, const struct profile *profile)
{
	CLEANUP(freep) char *command = command_of(profile);
	CLEANUP(freep) char *scope = NULL;
	size_t size;
	FILE *out = open_memstream(&scope, &size);

	if (!out)
		abort();
	(profile->source == SOURCE_PERF_STAT ? write_stat_scope : write_scope)(out, profile);
	fclose(out);
	if (*command)
		page_add(page, SECTION_HEADING, "%s", command);
	keep_command(page, command);
	page_add(page, SECTION_SENTENCE, "%s.", scope);
	page_notes(page, profile, NOTE_WARNING);
}

void page_parts_apart(struct page *page, const struct profile *profile)
{
	bool joined = true;

	profile_each(run, &profile->selected)
		joined &= run_passes_messages(run);
	if (profile->job.parts.n > 1 && !joined)
		page_add(page, SECTION_WARNING,
			 "This analysis cannot follow one part's effect on another, and sums over "
			 "all %zu; "
			 "--rank chooses one.",
			 profile->job.parts.n);
}

bool page_needs_calls(struct page *page, const struct profile *profile)
{
	if (!profile->has_calls)
		page_add(page, SECTION_WARNING,
			 "%s holds no calls; record with scaler-record to count them.",
			 profile->source == SOURCE_PERF_STAT ? "perf stat's output"
							     : "A perf.data");
	return profile->has_calls;
}

double share_of_time(const struct study *study, const struct component *component)
{
	const struct profile *profile = study->profile;

	if (profile->has_calls)
		return fmax(0, component->self_ns -
				       study->waits->component_unweighed_ns[component->index]) /
		       (profile->thread_ns - profile->overhead_ns - study->waits->idle_ns);
	return component->tally.of[PERF_MEANS_CLOCK].sum / profile->tally.of[PERF_MEANS_CLOCK].sum;
}

bool idling_is_notable(const struct study *study)
{
	return study->waits->idle_ns >= NOTABLE_SHARE * study->profile->thread_ns;
}

static double sampled_time(const struct profile *profile, double weight)
{
	return profile->has_time ? weight : NAN;
}

static const struct column component_columns[] = {
	{ .key = "name", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "self_ns", .title = "Self", .unit = UNIT_NS },
	{ .key = "share", .title = "Share", .unit = UNIT_SHARE },
	{ .key = "on_cpu_ns", .unit = UNIT_NS, .title = "On CPU" },
	{ .key = "off_cpu_ns", .title = "Off CPU", .unit = UNIT_NS },
	{ .key = "idle_ns", .title = "Idle", .unit = UNIT_NS, .flags = COLUMN_SPARSE },
	{ .key = "kernel_ns", .title = "Kernel", .unit = UNIT_NS, .spare = 2 },
	{ .key = "blocked_ns", .unit = UNIT_NS },
	{ .key = "preempted_ns", .unit = UNIT_NS },
	{ .key = "calls_in", .title = "Calls in", .unit = UNIT_COUNT, .spare = 3 },
	{ .key = "calls_out", .unit = UNIT_COUNT },
	{ .key = "joules", .title = "Joules", .unit = UNIT_RATIO, .spare = 4 },
	{ .key = "waiting_ns", .title = "In waits", .unit = UNIT_NS },
	{ .key = "samples", .title = "Samples", .unit = UNIT_COUNT },
	{ 0 },
};

struct table *page_components(struct page *page, const struct study *study,
			      const struct component *only)
{
	const struct profile *profile = study->profile;
	struct table *table = page_table(page, "components", component_columns);

	table_extend(table, counter_columns);
	table_hide(table, profile->has_calls ? "samples" : "on_cpu_ns");
	if (profile->has_switches)
		table_hide(table, "waiting_ns");
	if (!idling_is_notable(study))
		table_hide(table, "idle_ns");
	profile_each(component, &profile->components) {
		if (only && component != only)
			continue;
		table_row(table);
		table_text(table, "name", component->name);
		table_number(table, "self_ns", component->self_ns);
		table_number(table, "share", share_of_time(study, component));
		table_number(table, "on_cpu_ns", component->on_cpu_ns);
		table_number(table, "off_cpu_ns", component->off_cpu_ns);
		if (profile->has_calls)
			table_number(table, "idle_ns",
				     study->waits->component_idle_ns[component->index]);
		table_number(table, "kernel_ns", component->kernel_ns);
		table_number(table, "blocked_ns", component->blocked_ns);
		table_number(table, "preempted_ns", component->preempted_ns);
		table_number(table, "calls_in", component->calls_in);
		table_number(table, "calls_out", component->calls_out);
		if (!isnan(study->energy.joules))
			table_guess(table, "joules",
				    study->energy.per_cpu_ns * component->on_cpu_ns, true);
		table_number(table, "waiting_ns", component->waiting_ns);
		if (profile->has_samples)
			table_number(table, "samples",
				     component->tally.of[PERF_MEANS_CLOCK].samples);
		table_counters(table, profile, &component->tally);
	}
	table_sort(table, "share");
	return table;
}

static const struct column call_columns[] = {
	{ .key = "caller", .title = "Caller", .unit = UNIT_NAME },
	{ .key = "callee", .title = "Callee", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "symbol", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "count", .title = "Calls", .unit = UNIT_COUNT },
	{ .key = "total_ns", .title = "Total", .unit = UNIT_NS },
	{ .key = "self_ns", .title = "Self", .unit = UNIT_NS, .spare = 3 },
	{ .key = "off_cpu_ns",
	  .title = "Off CPU",
	  .unit = UNIT_NS,
	  .flags = COLUMN_SPARSE,
	  .spare = 4 },
	{ .key = "kernel_ns", .unit = UNIT_NS },
	{ .key = "mean_ns", .title = "Mean", .unit = UNIT_NS, .spare = 1 },
	{ .key = "max_ns", .title = "Max", .unit = UNIT_NS, .spare = 2 },
	{ .key = "open", .title = "Open", .unit = UNIT_COUNT, .flags = COLUMN_SPARSE },
	{ .key = "timing", .unit = UNIT_WORD },
	{ .key = "timed", .unit = UNIT_COUNT },
	{ 0 },
};

struct table *page_calls(struct page *page, const char *key)
{
	struct table *table = page_table(page, key, call_columns);

	table_extend(table, counter_columns);
	return table;
}

void table_call(struct table *table, const struct profile *profile, const struct edge *edge)
{
	const struct call_figures *sum = &edge->figures;
	bool estimated = edge->timing == TIMING_ESTIMATED;

	table_row(table);
	table_text(table, "caller", edge->caller->name);
	table_text(table, "callee", edge->callee->name);
	table_text(table, "symbol", edge->symbol);
	table_number(table, "count", sum->count);
	table_guess(table, "total_ns", sum->total_ns, estimated);
	table_guess(table, "self_ns", sum->self_ns, estimated);
	if (edge->timing != TIMING_NONE) {
		table_number(table, "off_cpu_ns", sum->blocked_ns + sum->preempted_ns);
		table_number(table, "kernel_ns", sum->kernel_ns);
	}
	table_guess(table, "mean_ns", sum->total_ns / sum->count, estimated);
	table_number(table, "max_ns", sum->max_ns);
	/* In a time range, a call that began before it counts below 0. */
	table_number(table, "open", sum->open < 0 ? 0 : sum->open);
	table_text(table, "timing", timing_name(edge->timing));
	table_number(table, "timed", sum->timed);
	if (profile->counted[PERF_MEANS_CYCLES])
		table_counters(table, profile, tally_or_empty(sum->tally));
}

void page_call_legend(struct page *page, const struct profile *profile)
{
	CLEANUP(freep) char *counts = uncounted_sentence(profile);
	bool estimated = false, untimed = false, open = false;

	profile_each(edge, &profile->edges) {
		estimated |= edge->timing == TIMING_ESTIMATED;
		untimed |= edge->timing == TIMING_NONE;
		open |= edge->figures.open > 0;
	}
	page_add(page, SECTION_SENTENCE, "%s. Total includes nested calls.%s%s%s", counts,
		 estimated ? " A time with ~ is estimated from a random subset of the calls." : "",
		 untimed ? " A time of - was not measured." : "",
		 open ? " Open calls had not returned when their thread or the recording ended."
		      : "");
}

static const struct column function_columns[] = {
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "file", .unit = UNIT_NAME },
	{ .key = "where", .title = "File", .unit = UNIT_NAME, .spare = 5 },
	{ .key = "self_ns", .unit = UNIT_NS },
	{ .key = "sampled_ns", .title = "Sampled", .unit = UNIT_NS },
	{ .key = "sampling_error_ns", .title = "+-", .unit = UNIT_NS, .spare = 2 },
	{ .key = "share", .title = "Share", .unit = UNIT_SHARE },
	{ .key = "inclusive_share", .title = "With callees", .unit = UNIT_SHARE },
	{ .key = "samples", .title = "Samples", .unit = UNIT_COUNT, .spare = 3 },
	{ .key = "page_faults",
	  .title = "Faults",
	  .unit = UNIT_COUNT,
	  .flags = COLUMN_SPARSE,
	  .spare = 4 },
	{ 0 },
};

static double all_sampled(const struct profile *profile)
{
	return profile->tally.of[PERF_MEANS_CLOCK].sum + profile->kernel_sampled_ns;
}

static void table_function(struct table *table, const struct profile *profile,
			   const struct function *function, double inclusive)
{
	struct estimate sampled = tally_sum(&function->tally, PERF_MEANS_CLOCK);

	table_row(table);
	table_text(table, "function", function->name);
	table_text(table, "component", function->component->name);
	table_text(table, "file", function->file ? function->file->path : NULL);
	table_text(table, "where", function->file ? basename(function->file->path) : NULL);
	table_number(table, "self_ns", charged_ns(profile, function->self_ns));
	table_number(table, "sampled_ns", sampled_time(profile, sampled.value));
	if (sampled.value > 0)
		table_number(table, "sampling_error_ns", sampled_time(profile, sampled.error));
	table_number(table, "share", sampled.value / all_sampled(profile));
	table_number(table, "inclusive_share", inclusive);
	table_number(table, "samples", function->tally.of[PERF_MEANS_CLOCK].samples);
	if (profile->counted[PERF_MEANS_PAGE_FAULTS])
		table_number(table, "page_faults",
			     round(function->tally.of[PERF_MEANS_PAGE_FAULTS].sum));
	table_counters(table, profile, &function->tally);
}

struct table *page_functions(struct page *page, const struct profile *profile,
			     const struct component *component)
{
	struct table *table = page_table(page, "functions", function_columns);

	table_extend(table, counter_columns);
	if (component)
		table_hide(table, "component");
	profile_each(function, &profile->functions) {
		double inclusive =
			profile->has_stacks ? function->with_callees / all_sampled(profile) : NAN;
		const struct counter_sum *sums = function->tally.of;

		if (component ? function->component != component
			      : function->component == profile->shim)
			continue;
		if (sums[PERF_MEANS_CLOCK].samples > 0 ||
		    sums[PERF_MEANS_PAGE_FAULTS].samples > 0 || inclusive > 0)
			table_function(table, profile, function, inclusive);
	}
	table_sort(table, "share");
	return table;
}

static const struct column event_columns[] = {
	{ .key = "name", .title = "Event", .unit = UNIT_NAME },
	{ .key = "samples", .title = "Samples", .unit = UNIT_COUNT },
	{ .key = "period", .title = "Sum of periods", .unit = UNIT_COUNT },
	{ .key = "count", .title = "Count in a run", .unit = UNIT_COUNT },
	{ .key = "running", .title = "Counting", .unit = UNIT_SHARE },
	{ 0 },
};

struct table *page_events(struct page *page, const struct profile *profile)
{
	struct table *table = page_table(page, "events", event_columns);

	table->fixed = true;
	profile_each(event, &profile->events) {
		table_row(table);
		table_text(table, "name", event->name);
		table_number(table, "samples", event->samples);
		table_number(table, "period", event->period);
		table_number(table, "count", event->count);
		table_number(table, "running", event->running);
	}
	return table;
}
