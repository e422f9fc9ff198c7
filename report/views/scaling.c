/* Why more threads do not make the run shorter. */
#include "lib/analysis/sizes.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/reasons/words.h"
#include "report/sections/findings.h"
#include "report/sections/parts.h"
#include "report/sections/waits.h"

#define LIMIT_SHOWN 100 /* a higher one rests on a few samples */
#define DEARER_FACTOR 1.25

static const struct column figure_columns[] = {
	{ .key = "wall_ns", .unit = UNIT_NS },
	{ .key = "serial_ns", .unit = UNIT_NS },
	{ .key = "parallel_ns", .unit = UNIT_NS },
	{ .key = "idle_ns", .unit = UNIT_NS },
	{ .key = "mean_running_threads", .unit = UNIT_RATIO },
	{ .key = "workers", .unit = UNIT_COUNT },
	{ .key = "cpus", .unit = UNIT_COUNT },
	{ .key = "speedup", .unit = UNIT_RATIO },
	{ .key = "speedup_limit", .unit = UNIT_RATIO },
	{ .key = "lone_process", .unit = UNIT_NAME },
	{ 0 },
};

static const struct column slice_columns[] = {
	{ .key = "from_ns", .unit = UNIT_NS },
	{ .key = "to_ns", .unit = UNIT_NS },
	{ .key = "running_threads", .unit = UNIT_RATIO },
	{ .key = "component", .unit = UNIT_NAME },
	{ .key = "function", .unit = UNIT_SYMBOL },
	{ 0 },
};

static const struct column recording_columns[] = {
	{ .key = "path", .title = "Recording", .unit = UNIT_NAME },
	{ .key = "workers", .title = "Workers", .unit = UNIT_COUNT },
	{ .key = "wall_ns", .title = "Wall", .unit = UNIT_NS },
	{ .key = "speedup", .title = "Speed-up", .unit = UNIT_RATIO },
	{ .key = "mean_running_threads", .title = "Running", .unit = UNIT_RATIO },
	{ .key = "on_cpu_ns", .title = "On CPU", .unit = UNIT_NS },
	{ .key = "serial_ns", .title = "Serial", .unit = UNIT_NS },
	{ .key = "allocator_ns", .title = "Allocator", .unit = UNIT_NS, .spare = 1 },
	{ 0 },
};

static const struct column growth_columns[] = {
	{ .key = "name", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "wall_ns", .title = "Effect", .unit = UNIT_SIGNED_NS },
	{ .key = "waiting_ns", .title = "Waiting", .unit = UNIT_SIGNED_NS },
	{ .key = "more_work_ns", .title = "More work", .unit = UNIT_SIGNED_NS },
	{ .key = "slower_work_ns", .title = "Slower work", .unit = UNIT_SIGNED_NS },
	{ .key = "before_ns", .title = "CPU before", .unit = UNIT_NS, .spare = 1 },
	{ .key = "after_ns", .title = "After", .unit = UNIT_NS, .spare = 1 },
	{ 0 },
};

struct input {
	const char *path;
	size_t order;
	struct study study;
};

typedef VEC(struct input) input_list;

static void inputs_release(input_list *inputs)
{
	vec_free(inputs);
}

/* Several inputs would be merged as the ranks of one job. */
static struct request request_for(const struct request *request, const struct input *input)
{
	struct request own = *request;

	own.inputs.at = request->inputs.at + input->order;
	own.inputs.n = 1;
	return own;
}

static void add_figures(struct page *page, const struct study *study)
{
	const struct phases *phases = study->phases;
	struct table *table = page_figures(page, NULL, figure_columns);

	table->json_only = true;
	table_number(table, "wall_ns", recorded_ns(study->profile));
	if (!study->profile->has_calls)
		return;
	table_number(table, "serial_ns", phases->serial_ns);
	table_number(table, "parallel_ns", phases->parallel_ns);
	table_number(table, "idle_ns", phases->idle_ns);
	table_number(table, "mean_running_threads", phases->mean_running_threads);
	table_number(table, "workers", phases->workers);
	table_number(table, "cpus", phases->cpus);
	table_number(table, "speedup", phases->speedup);
	table_number(table, "speedup_limit", phases->speedup_limit);
	table_text(table, "lone_process", phases->lone_process);
}

static void say_figures(struct page *page, const struct study *study, bool compared)
{
	const struct phases *phases = study->phases;
	double wall_ns = recorded_ns(study->profile);
	double runnable = phases->runnable_ns / wall_ns;
	CLEANUP(freep)
	char *cpus =
		mem_format(", on %s CPU%s", format_count(phases->cpus).text, plural(phases->cpus));

	page_add(page, SECTION_SENTENCE,
		 "On average %s threads run%s: one alone for %s of the time, several "
		 "for %s, "
		 "none for %s.",
		 format_ratio(phases->mean_running_threads).text, isnan(phases->cpus) ? "" : cpus,
		 format_share(phases->serial_ns / wall_ns).text,
		 format_share(phases->parallel_ns / wall_ns).text,
		 format_share(phases->idle_ns / wall_ns).text);
	if (phases->lone_process && phases->serial_ns > CROWDED_SHARE * wall_ns)
		page_add(page, SECTION_SENTENCE, "What runs alone is mostly one process: %s.",
			 phases->lone_process);
	if (!compared && phases->workers > 1 && phases->speedup_limit < LIMIT_SHOWN)
		page_add(
			page, SECTION_SENTENCE,
			"The speed-up over one thread is about %s. What is serial limits it to %s, "
			"however many threads there are.",
			format_ratio(phases->speedup).text,
			format_ratio(phases->speedup_limit).text);
	if (runnable - phases->mean_running_threads > CROWDED_SHARE * runnable)
		page_add(page, SECTION_NOTE, "Another %s threads, on average, wait for a free CPU.",
			 format_ratio(runnable - phases->mean_running_threads).text);
}

static char running_mark(double running)
{
	if (running < 0.5)
		return '.';
	return running < 9.5 ? (char)('0' + lround(running)) : '+';
}

static void add_slices(struct page *page, const struct phases *phases, bool shown)
{
	struct table *table = page_table(page, "slices", slice_columns);
	char strip[PHASE_SLICES + 1] = "";

	table->json_only = table->fixed = true;
	for (size_t i = 0; i < PHASE_SLICES && phases->slices[i].end_ns > 0; i++) {
		const struct phase_slice *slice = &phases->slices[i];

		strip[i] = running_mark(slice->running);
		table_row(table);
		table_number(table, "from_ns", slice->start_ns);
		table_number(table, "to_ns", slice->end_ns);
		table_number(table, "running_threads", slice->running);
		table_text(table, "component",
			   slice->activity ? slice->activity->component->name : NULL);
		table_text(table, "function", slice->activity ? slice->activity->function : NULL);
	}
	if (shown && *strip)
		page_add(page, SECTION_SENTENCE, "Threads over time: %s", strip);
}

static char *finding_words(const struct study *study, const struct finding *finding)
{
	CLEANUP(freep)
	char *code = finding->reason && !cause_is_waiting(finding->cause)
			     ? mem_string(reason_subject(finding->reason))
			     : code_words(finding->component, finding->function);
	CLEANUP(freep)
	char *blame = finding->blame_component
			      ? code_words(finding->blame_component, finding->blame_function)
			      : NULL;
	const struct wait_group *group = scaling_wait_of(study, finding);

	if (group)
		return wait_words(group);
	switch (finding->cause) {
	case CAUSE_SERIAL_PHASE:
		return mem_format("%s runs alone for %s%s", code, format_ns(finding->wall_ns).text,
				  finding->function ? "" : ", in brief or unnamed functions");
	case CAUSE_IMBALANCE:
		return mem_format("the work in %s is shared unevenly, so threads wait in %s; even "
				  "shares would save %s",
				  blame, code, format_ns(finding->wall_ns).text);
	case CAUSE_MORE_CALLS:
		return mem_format("%s does more work with more threads", code);
	case CAUSE_SLOWER_CALLS:
		return mem_format(isnan(finding->calls.after)
					  ? "%s takes more CPU time with more threads"
					  : "%s does the same work more slowly with more threads",
				  code);
	default:
		return mem_format("%s takes more CPU time with more threads", code);
	}
}

static void add_findings(struct page *page, const struct request *request,
			 const struct input *input, finding_list *findings)
{
	struct request own = request_for(request, input);

	findings_locate(findings, input->study.profile);
	vec_each(finding, findings)
		finding->text = finding_words(&input->study, finding);
	page_findings(page, findings, &own);
	if (findings->n && findings->at[0].cause == CAUSE_SERIAL_PHASE)
		request_suggest(&own, page, "what-if", NULL);
	else if (findings->n && findings->at[0].cause != CAUSE_IMBALANCE)
		page_follow_up(page, &findings->at[0], &own);
	else if (input->study.profile->has_calls)
		request_suggest(&own, page, "waits", NULL);
}

static void add_recordings(struct page *page, const input_list *inputs)
{
	struct table *table = page_table(page, "recordings", recording_columns);
	const struct allocator *before = &inputs->at[0].study.allocator;
	const struct study *last = &inputs->at[inputs->n - 1].study;
	double each_before = before->time_ns / before->calls;
	double each_after = last->allocator.time_ns / last->allocator.calls;

	table->fixed = true;
	vec_each(input, inputs) {
		const struct study *study = &input->study;

		table_row(table);
		table_text(table, "path", input->path);
		table_number(table, "wall_ns", study->profile->wall_ns);
		table_number(table, "speedup",
			     inputs->at[0].study.profile->wall_ns / study->profile->wall_ns);
		if (!study->profile->has_calls)
			continue;
		table_number(table, "workers", study->phases->workers);
		table_number(table, "mean_running_threads", study->phases->mean_running_threads);
		table_number(table, "on_cpu_ns", study->phases->running_ns);
		table_number(table, "serial_ns", study->phases->serial_ns);
		table_guess(table, "allocator_ns", study->allocator.time_ns,
			    study->allocator.estimated);
	}
	if (last->phases->workers > last->phases->cpus)
		page_add(page, SECTION_NOTE,
			 "%s workers share %s CPU%s, which limits the speed-up.",
			 format_count(last->phases->workers).text,
			 format_count(last->phases->cpus).text, plural(last->phases->cpus));
	if (each_after > DEARER_FACTOR * each_before &&
	    last->allocator.time_ns > CROWDED_SHARE * last->phases->running_ns)
		page_add(page, SECTION_SENTENCE,
			 "The allocator does not scale: a call takes %s, up from %s.",
			 format_ns(each_after).text, format_ns(each_before).text);
}

static void add_growth(struct page *page, const input_list *inputs, finding_list *findings)
{
	const struct input *first = &inputs->at[0], *last = &inputs->at[inputs->n - 1];
	struct table *table = page_table(page, "components", growth_columns);
	growth_list components = { 0 };

	if (first->study.profile->has_calls)
		scaling_compare(&first->study, &last->study, &components, findings);
	table->shown = ROWS_FEW;
	table_title(table, "What grew from %s to %s", first->path, last->path);
	vec_each(growth, &components) {
		table_row(table);
		table_text(table, "name", growth->component->name);
		table_number(table, "wall_ns", growth->wall_ns);
		table_number(table, "waiting_ns", growth->waiting_ns);
		table_number(table, "more_work_ns", growth->more_work_ns);
		table_number(table, "slower_work_ns", growth->slower_work_ns);
		table_number(table, "before_ns", growth->before_ns);
		table_number(table, "after_ns", growth->after_ns);
	}
	vec_free(&components);
}

static int fewer_workers(const void *left, const void *right)
{
	const struct input *a = left, *b = right;
	int order = COMPARE(a->study.phases->workers, b->study.phases->workers);

	return order ? order : COMPARE(a->order, b->order);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(inputs_release) input_list inputs = { 0 };
	CLEANUP(findings_free) finding_list findings = { 0 };

	do {
		size_t i = inputs.n;
		struct input *input = vec_add(&inputs);

		*input = (struct input){ .path = request->inputs.at[i], .order = i };

		struct request own = request_for(request, input);
		int rc = request_study(&own, &input->study, err);

		if (rc < 0)
			return rc;
	} while (inputs.n < request->inputs.n);
	vec_sort(&inputs, fewer_workers);

	const struct input *last = &inputs.at[inputs.n - 1];
	const struct study *study = &last->study;

	page_introduce(page, study->profile);
	for (const struct input *input = inputs.at; input < last; input++) {
		page_notes(page, input->study.profile, NOTE_WARNING);
		page_needs_calls(page, input->study.profile);
	}
	if (page_wait_limits(page, study->profile))
		say_figures(page, study, inputs.n > 1);
	add_figures(page, study);
	add_slices(page, study->phases,
		   study->profile->has_calls && inputs.n == 1 && !request->canvas);
	page_allocator(page, study);
	if (inputs.n > 1) {
		add_recordings(page, &inputs);
		add_growth(page, &inputs, &findings);
	} else if (study->profile->has_calls) {
		scaling_find(study, &findings);
	}
	add_findings(page, request, last, &findings);
	return 0;
}

const struct view scaling_view = {
	.flag = { .name = "scaling",
		  .help = "serial phases and imbalance; with several -i, what stops scaling" },
	.build = build,
};
