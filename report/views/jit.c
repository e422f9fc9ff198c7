/* A language runtime's CPU time by role, over the run: was anything being compiled when it slowed?
 */
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/profile/roles.h"
#include "report/page/view.h"
#include "report/sections/parts.h"

#define SLICES 12
#define FIRST_SLICE_NS NS_PER_MS

enum jit_column {
	JIT_COMPILED,
	JIT_INTERPRETER,
	JIT_STUB,
	JIT_COMPILER,
	JIT_COLLECTOR,
	JIT_OTHER,
	JIT_ROLES
};

static const enum jit_column column_of[ROLES] = {
	[ROLE_NONE] = JIT_OTHER,
	[ROLE_COMPILED] = JIT_COMPILED,
	[ROLE_INTERPRETER] = JIT_INTERPRETER,
	[ROLE_STUB] = JIT_STUB,
	[ROLE_COMPILER] = JIT_COMPILER,
	[ROLE_COLLECTOR] = JIT_COLLECTOR,
	[ROLE_PAUSE] = JIT_COLLECTOR,
	[ROLE_GIL] = JIT_OTHER,
	[ROLE_SPIN] = JIT_OTHER,
};

/* After the roles comes a part of one. */
#define BASELINE JIT_ROLES
#define SUMS (BASELINE + 1)

static const struct column role_columns[SUMS + 1] = {
	[JIT_COMPILED] = { .key = "compiled_ns", .title = "Compiled", .unit = UNIT_NS },
	[JIT_INTERPRETER] = { .key = "interpreter_ns", .title = "Interpreter", .unit = UNIT_NS },
	[JIT_STUB] = { .key = "stub_ns", .title = "Stubs", .unit = UNIT_NS },
	[JIT_COMPILER] = { .key = "compiler_ns", .title = "Compiler", .unit = UNIT_NS },
	[JIT_COLLECTOR] = { .key = "collector_ns", .title = "GC", .unit = UNIT_NS },
	[JIT_OTHER] = { .key = "other_ns", .title = "Other", .unit = UNIT_NS },
	[BASELINE] = { .key = "baseline_ns", .title = "Baseline", .unit = UNIT_NS },
};

static const struct column slice_columns[] = {
	{ .key = "from_ns", .title = "From", .unit = UNIT_NS },
	{ .key = "to_ns", .unit = UNIT_NS },
	{ 0 },
};

static const struct column compiler_columns[] = {
	{ .key = "at_ns", .title = "At", .unit = UNIT_NS },
	{ .key = "pid", .title = "Process", .unit = UNIT_ID },
	{ .key = "state", .title = "Compiler", .unit = UNIT_WORD },
	{ 0 },
};

/* Slices double in length whenever the run outgrows them. */
struct slices {
	int64_t skipped_ns, slice_ns;
	double weights[SLICES][SUMS];
	size_t used;
	bool has_tiers;
};

static void double_slices(struct slices *slices)
{
	for (size_t i = 1; i < SLICES; i++)
		for (int role = 0; role < SUMS; role++) {
			slices->weights[i / 2][role] += slices->weights[i][role];
			slices->weights[i][role] = 0;
		}
	slices->used = (slices->used + 1) / 2;
	slices->slice_ns *= 2;
}

static void add_sample(struct slices *slices, const struct run *run, const struct sample *sample)
{
	int64_t at_ns;

	if (sample_weight(sample) <= 0 ||
	    __builtin_sub_overflow(sample->time_ns, run->start.start_ns, &at_ns))
		return;
	at_ns = MAX(at_ns, slices->skipped_ns) - slices->skipped_ns;
	while (at_ns / slices->slice_ns >= SLICES)
		double_slices(slices);

	size_t slice = at_ns / slices->slice_ns;
	enum jit_column role = column_of[sample_role(sample)];
	enum tier tier = sample->stack->location->tier;

	slices->weights[slice][role] += sample_weight(sample);
	if (role == JIT_COMPILED && tier == TIER_BASELINE)
		slices->weights[slice][BASELINE] += sample_weight(sample);
	slices->has_tiers |= tier != TIER_UNKNOWN;
	slices->used = MAX(slices->used, slice + 1);
}

static void set_roles(struct table *table, const struct profile *profile, const double *weights,
		      bool has_tiers)
{
	for (int role = 0; role < SUMS; role++)
		table_number(table, role_columns[role].key,
			     role == BASELINE && !has_tiers
				     ? NAN
				     : weights[role] * profile->ns_per_weight /
					       (double)profile->selected_runs);
}

static void add_slices(struct page *page, const struct profile *profile,
		       const struct slices *slices)
{
	struct table *totals = page_figures(page, "jit", role_columns);
	struct table *table = page_table(page, "jit_timeline", slice_columns);
	double sums[SUMS] = { 0 }, slice_ns = (double)slices->slice_ns;

	table_extend(table, role_columns);
	table_title(table, "Sampled CPU time of all threads, through the run");
	table->fixed = totals->json_only = true;
	for (size_t i = 0; i < slices->used; i++) {
		double from_ns = (double)slices->skipped_ns + (double)i * slice_ns;

		table_row(table);
		table_number(table, "from_ns", from_ns);
		table_number(table, "to_ns", from_ns + slice_ns);
		set_roles(table, profile, slices->weights[i], slices->has_tiers);
		for (int role = 0; role < SUMS; role++)
			sums[role] += slices->weights[i][role];
	}
	set_roles(totals, profile, sums, slices->has_tiers);
}

static void add_compilers(struct page *page, const struct profile *profile)
{
	static const char *const states[COMPILER_STATES] = { [COMPILER_RUNNING] = "running",
							     [COMPILER_CACHE_FULL] = "cache-full",
							     [COMPILER_DISABLED] = "disabled" };
	struct table *table = page_table(page, "jit_compiler", compiler_columns);

	table_title(table, "A full code cache stopped the compiler");
	table->json_only = true;
	table->shown = ROWS_SOME;
	profile_each(run, &profile->runs) {
		vec_each(change, &run->compilers) {
			if (!run->selected)
				break;
			table_row(table);
			table_number(table, "at_ns",
				     (double)change->time_ns - (double)run->start.start_ns);
			table_number(table, "pid", (double)change->pid);
			table_text(table, "state", states[change->state]);
			table->json_only &= change->state == COMPILER_RUNNING;
		}
	}
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	struct slices slices = {
		.skipped_ns = request->selection.from_ns,
		.slice_ns = FIRST_SLICE_NS,
	};
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;

	const struct component *jit = profile_find_component(profile, COMPONENT_JIT);

	page_introduce(page, profile);
	if (!profile->has_time) {
		page_add(page, SECTION_SENTENCE,
			 "This view needs clock samples, and there are none.");
		return 0;
	}
	each_interval(interval, run, profile) vec_each(sample, &interval->samples)
		add_sample(&slices, run, sample);
	add_slices(page, profile, &slices);
	add_compilers(page, profile);
	if (jit)
		page_functions(page, profile, jit)->shown = ROWS_SOME;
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
