/* A language runtime's CPU time by role, over the run: was anything being compiled when it slowed?
 */
#include <sys/param.h>

#include "lib/analysis/hot/jit_roles.h"
#include "lib/base/util.h"
#include "report/page/view.h"
#include "report/sections/parts.h"

#define SLICES 12
#define FIRST_SLICE_NS NS_PER_MS
#define METHODS_SHOWN 10

static const struct column role_columns[JIT_ROLES + 1] = {
	[JIT_COMPILED] = { .key = "compiled_ns", .title = "Compiled", .unit = UNIT_NS },
	[JIT_INTERPRETER] = { .key = "interpreter_ns", .title = "Interpreter", .unit = UNIT_NS },
	[JIT_STUB] = { .key = "stub_ns", .title = "Stubs", .unit = UNIT_NS },
	[JIT_COMPILER] = { .key = "compiler_ns", .title = "Compiler", .unit = UNIT_NS },
	[JIT_COLLECTOR] = { .key = "collector_ns", .title = "GC", .unit = UNIT_NS },
	[JIT_OTHER] = { .key = "other_ns", .title = "Other", .unit = UNIT_NS },
};

static const struct column slice_columns[] = {
	{ .key = "from_ns", .title = "From", .unit = UNIT_NS },
	{ .key = "to_ns", .unit = UNIT_NS },
	{ 0 },
};

/* Slices double in length whenever the run outgrows them. */
struct timeline {
	int64_t start_ns, skipped_ns, slice_ns;
	double weights[SLICES][JIT_ROLES];
	size_t used;
	jit_role_cache roles;
};

static void double_slices(struct timeline *timeline)
{
	for (size_t i = 1; i < SLICES; i++)
		for (int role = 0; role < JIT_ROLES; role++) {
			timeline->weights[i / 2][role] += timeline->weights[i][role];
			timeline->weights[i][role] = 0;
		}
	timeline->used = (timeline->used + 1) / 2;
	timeline->slice_ns *= 2;
}

static void on_run(void *context, const struct run *run)
{
	((struct timeline *)context)->start_ns = run->start.start_ns;
}

static void on_sample(void *context, const struct joined_sample *sample)
{
	struct timeline *timeline = context;
	int64_t at_ns;

	if (sample->weight <= 0 ||
	    __builtin_sub_overflow(sample->time_ns, timeline->start_ns, &at_ns))
		return;
	at_ns = MAX(at_ns, timeline->skipped_ns) - timeline->skipped_ns;
	while (at_ns / timeline->slice_ns >= SLICES)
		double_slices(timeline);

	size_t slice = at_ns / timeline->slice_ns;

	timeline->weights[slice][jit_sample_role(&timeline->roles, sample)] += sample->weight;
	timeline->used = MAX(timeline->used, slice + 1);
}

static void set_roles(struct table *table, const struct profile *profile, const double *weights)
{
	for (int role = 0; role < JIT_ROLES; role++)
		table_number(table, role_columns[role].key,
			     weights[role] * profile->ns_per_weight /
				     (double)profile->selected_runs);
}

static void add_timeline(struct page *page, const struct profile *profile,
			 const struct timeline *timeline)
{
	struct table *totals = page_figures(page, "jit", role_columns);
	struct table *table = page_table(page, "jit_timeline", slice_columns);
	double sums[JIT_ROLES] = { 0 }, slice_ns = (double)timeline->slice_ns;

	table_extend(table, role_columns);
	table_title(table, "Sampled CPU time of all threads, through the run");
	table->fixed = totals->json_only = true;
	for (size_t i = 0; i < timeline->used; i++) {
		double from_ns = (double)timeline->skipped_ns + (double)i * slice_ns;

		table_row(table);
		table_number(table, "from_ns", from_ns);
		table_number(table, "to_ns", from_ns + slice_ns);
		set_roles(table, profile, timeline->weights[i]);
		for (int role = 0; role < JIT_ROLES; role++)
			sums[role] += timeline->weights[i][role];
	}
	set_roles(totals, profile, sums);
}

static void timeline_release(struct timeline *timeline)
{
	vec_free(&timeline->roles);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(profile_freep) struct profile *profile = NULL;
	CLEANUP(timeline_release)
	struct timeline timeline = {
		.skipped_ns = request->selection.from_ns,
		.slice_ns = FIRST_SLICE_NS,
	};
	struct observer observer = { .context = &timeline, .run = on_run, .sample = on_sample };
	int rc = request_load(request, &observer, &profile, err);

	if (rc < 0)
		return rc;

	const struct component *jit = profile_find_component(profile, COMPONENT_JIT);

	page_introduce(page, profile);
	if (!profile->has_time) {
		page_add(page, SECTION_SENTENCE,
			 "This view needs clock samples, and there are none.");
		return 0;
	}
	add_timeline(page, profile, &timeline);
	if (jit)
		page_functions(page, profile, jit, NULL)->shown = METHODS_SHOWN;
	else
		page_add(page, SECTION_SENTENCE,
			 "No sample fell in JIT code. Python has such code only from 3.12 on.");
	return 0;
}

const struct view jit_view = {
	.flag = { .name = "jit", .help = "compiled code, interpreter, compiler and GC, over time" },
	.needs_component = COMPONENT_JIT,
	.build = build,
};
