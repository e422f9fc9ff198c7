/* Whether one recording is slower than another, and why. */
#include <errno.h>

#include "lib/analysis/diff/weigh.h"
#include "lib/analysis/hot/energy.h"
#include "lib/analysis/pairs/pairing.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/recording/files.h"
#include "report/page/names.h"
#include "report/sections/comparison.h"
#include "report/sections/finding_words.h"
#include "report/sections/findings.h"
#include "report/sections/gate.h"
#include "report/sections/joined.h"
#include "report/sections/judgement.h"
#include "report/sections/parts.h"
#include "report/sections/work.h"

/* In CPUs: other load that differs by this much is worth a warning. */
#define LOAD_DIFFERS 0.2

struct input {
	double joules;
	char *path;
	struct side_runs runs;
	struct profile *profile;
};

static const struct column verdict_columns[] = {
	{ .key = "verdict", .unit = UNIT_WORD },
	{ .key = "change", .unit = UNIT_RATIO },
	{ .key = "change_low", .unit = UNIT_RATIO },
	{ .key = "change_high", .unit = UNIT_RATIO },
	{ .key = "min_effect", .unit = UNIT_RATIO },
	{ .key = "paired", .unit = UNIT_FLAG },
	{ .key = "by_ratios", .unit = UNIT_FLAG },
	{ .key = "load_set_aside", .unit = UNIT_FLAG },
	{ .key = "machine", .unit = UNIT_WORD },
	{ .key = "runs_needed", .unit = UNIT_COUNT },
	{ .key = "gate", .unit = UNIT_WORD },
	{ .key = "at_every_look", .unit = UNIT_FLAG },
	{ .key = "together", .unit = UNIT_FLAG },
	{ .key = "one_cpu", .unit = UNIT_FLAG },
	{ .key = "basis", .unit = UNIT_WORD },
	{ .key = "work_verdict", .unit = UNIT_WORD },
	{ 0 },
};

static const struct column side_columns[] = {
	{ .key = "side", .title = "Side", .unit = UNIT_WORD },
	{ .key = "wall_ns", .title = "Wall", .unit = UNIT_NS },
	{ .key = "requests", .unit = UNIT_COUNT },
	{ .key = "runs", .title = "Runs", .unit = UNIT_COUNT },
	{ .key = "failed_runs", .title = "Failed", .unit = UNIT_COUNT, .flags = COLUMN_SPARSE },
	{ .key = "cpus_used", .title = "CPUs", .unit = UNIT_RATIO, .spare = 2 },
	{ .key = "ipc", .title = "IPC", .unit = UNIT_RATIO },
	{ .key = "joules", .title = "Package J", .unit = UNIT_RATIO },
	{ .key = "other_load", .unit = UNIT_RATIO },
	{ .key = "path", .title = "Input", .unit = UNIT_NAME },
	{ .key = "command", .title = "Command", .unit = UNIT_NAME, .spare = 1 },
	{ 0 },
};

static void input_release(struct input *input)
{
	free(input->path);
	side_runs_release(&input->runs);
}

static int input_load(struct input *input, const struct request *request, struct error *err)
{
	int rc = request_load_path(request, input->path, &input->profile, err);

	if (rc < 0)
		return rc;
	input->joules = energy_of_profile(input->profile);
	ledgers_of_runs(input->profile, &input->runs);
	return 0;
}

static bool has_option(const struct profile *profile, const char *prefix)
{
	vec_each(fact, &profile->facts)
		if (!strcmp(fact->key, "option") && !strncmp(fact->value, prefix, strlen(prefix)))
			return true;
	return false;
}

/* The recording that was made with this one, or else the one that it replaced. */
static char *default_base(const struct input *new)
{
	int length = (int)strlen(new->path);

	while (length > 1 && new->path[length - 1] == '/')
		length--;
	return mem_format("%.*s%s", length, new->path,
			  has_option(new->profile, "--baseline=") ? RECORDING_BASELINE_SUFFIX
								  : RECORDING_OLD_SUFFIX);
}

static int load_both(const struct request *request, struct input *base, struct input *new,
		     struct error *err)
{
	/* Operands come first. Two of them leave no place for the default input. */
	size_t operands = request->operands.n, inputs = request->inputs.n;
	const char *last_input = request->inputs.at[inputs - 1];

	if (operands == 2 && inputs == 1 && !strcmp(last_input, DEFAULT_INPUT))
		inputs = 0;
	if (operands + inputs > 2) {
		error_set(err, -EINVAL, "--diff compares two inputs, not %zu", operands + inputs);
		return -EINVAL;
	}
	new->path = mem_string(inputs ? last_input : request->operands.at[1]);
	if (operands + inputs == 2)
		base->path = mem_string(operands ? request->operands.at[0] : request->inputs.at[0]);

	int rc = input_load(new, request, err);

	if (rc < 0)
		return rc;
	if (base->path)
		return input_load(base, request, err);
	base->path = default_base(new);
	rc = input_load(base, request, err);
	if (rc == -ENOENT)
		return error_set(err, rc, "there is no %s to compare with; give --diff BASE NEW",
				 base->path);
	if (rc == 0 && has_option(new->profile, "--baseline=") &&
	    !pairing_of(base->profile, new->profile).paired && !new->profile->job.parts.n)
		return error_set(
			err, -ESTALE,
			"%s was not recorded with %s; record both again, or give --diff BASE NEW",
			base->path, new->path);
	return rc;
}

static bool are_of_a_kind(const struct input *base, const struct input *new)
{
	return base->profile->source == new->profile->source &&
	       base->profile->attached == new->profile->attached;
}

/* Each kind of input has rows of its own, so any row would seem to have come or gone. */
static void drop_rows(const struct input *input)
{
	profile_each(ledger, &input->runs.ledgers)
		ledger_drop_rows(ledger);
}

/* The options that bear on what is measured, as one text. */
static char *measuring_options(const struct profile *profile)
{
	static const char *const harmless[] = { "--output=",   "--repeat=",     "--warmup=",
						"--baseline=", "--min-effect=", "--max-time=",
						"--quiet",     "--verbose" };
	char *text = mem_string("");

	vec_each(fact, &profile->facts) {
		bool matters = !strcmp(fact->key, "option");

		for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
			matters &= strncmp(fact->value, harmless[i], strlen(harmless[i])) != 0;
		if (matters) {
			CLEANUP(freep) char *before = text;

			text = mem_format("%s%s%s", before, *before ? " " : "", fact->value);
		}
	}
	return text;
}

static void warn_if_unlike(struct page *page, const char *what, const char *base, const char *new)
{
	if (base && new &&strcmp(base, new) != 0)
		page_add(page, SECTION_WARNING, "The %s: %s, then %s.", what, *base ? base : "none",
			 *new ? new : "none");
}

static void warn_of_setting(struct page *page, const struct input *base, const struct input *new)
{
	const struct profile *a = base->profile, *b = new->profile;
	CLEANUP(freep) char *base_options = measuring_options(a);
	CLEANUP(freep) char *new_options = measuring_options(b);
	double base_cpus = base->runs.ledgers.at[0]->cpus, new_cpus = new->runs.ledgers.at[0]->cpus;

	warn_if_unlike(page, "CPU differs", profile_fact(a, "cpu"), profile_fact(b, "cpu"));
	warn_if_unlike(page, "kernel differs", profile_fact(a, "kernel"),
		       profile_fact(b, "kernel"));
	if (!isnan(base_cpus + new_cpus))
		warn_if_unlike(page, "number of CPUs differs", format_count(base_cpus).text,
			       format_count(new_cpus).text);
	if (!are_of_a_kind(base, new)) {
		page_add(page, SECTION_WARNING,
			 "The inputs are of different kinds, so only the whole runs are compared.");
	} else if (a->source == SOURCE_RECORDING) {
		warn_if_unlike(page, "flags of scaler-record differ", base_options, new_options);
	}
}

static bool has_note(const struct profile *profile, const char *text)
{
	vec_each(note, &profile->notes)
		if (!strcmp(note->text, text))
			return true;
	return false;
}

static void warn_of_inputs(struct page *page, const struct input *base, const struct input *new)
{
	vec_each(note, &base->profile->notes)
		if (note->level == NOTE_WARNING)
			page_add(page, SECTION_WARNING, "%s%s",
				 has_note(new->profile, note->text) ? "" : "Base: ", note->text);
	vec_each(note, &new->profile->notes)
		if (note->level == NOTE_WARNING && !has_note(base->profile, note->text))
			page_add(page, SECTION_WARNING, "New: %s", note->text);
	if (base->profile->coverage < 1 || new->profile->coverage < 1)
		page_add(page, SECTION_WARNING,
			 "For this comparison they are scaled to the whole run, and so are "
			 "estimates.");
	page_parts_apart(page, new->profile);
}

static void warn_of_noise(struct page *page, const struct comparison *c, struct shift other_load)
{
	if (fabs(shift_growth(other_load)) >= LOAD_DIFFERS)
		page_add(page, SECTION_WARNING,
			 "The machine's load differs: other programs used %s CPUs, then %s.",
			 format_ratio(other_load.before).text, format_ratio(other_load.after).text);
	if (c->load_set_aside)
		page_add(page, SECTION_WARNING,
			 "Other programs took the CPU from this one. Wall times are estimated "
			 "without that.");
}

static void add_verdict(struct page *page, const struct comparison *c,
			const struct work_comparison *work, double min_effect, const char *gate)
{
	static const char *const machines[] = { NULL, "speed", "load" };
	struct table *table = page_figures(page, NULL, verdict_columns);

	table->json_only = true;
	table_text(table, "verdict", verdict_name(c->verdict));
	table_number(table, "change", c->change);
	table_number(table, "change_low", c->low);
	table_number(table, "change_high", c->high);
	table_number(table, "min_effect", min_effect);
	table_number(table, "paired", c->paired);
	table_number(table, "by_ratios", c->by_ratios);
	table_number(table, "load_set_aside", c->load_set_aside);
	table_text(table, "machine", machines[c->machine]);
	table_number(table, "runs_needed", c->runs_needed ? (double)c->runs_needed : NAN);
	table_text(table, "gate", gate);
	table_number(table, "at_every_look", c->at_every_look);
	table_number(table, "together", c->together);
	table_number(table, "one_cpu", c->one_cpu);
	table_text(table, "basis", basis_name(c->basis));
	table_text(table, "work_verdict", work->measured ? work_verdict_name(work->verdict) : NULL);
}

static double side_of(struct shift shift, bool is_new)
{
	return is_new ? shift.after : shift.before;
}

static void add_side(struct table *table, const struct input *input,
		     const struct judgement *judgement, bool is_new)
{
	CLEANUP(freep) char *command = command_of(input->profile);
	const struct comparison *c = &judgement->by[BASIS_WALL];

	table_row(table);
	table_text(table, "side", is_new ? "new" : "base");
	table_guess(table, "wall_ns", side_of(c->wall_ns, is_new),
		    c->load_set_aside || c->together);
	table_number(table, "requests", side_of(judgement->requests, is_new));
	table_number(table, "runs", (double)input->runs.ledgers.n);
	table_number(table, "failed_runs", (double)input->runs.failed);
	table_number(table, "cpus_used", side_of(c->parallelism, is_new));
	table_number(table, "ipc", side_of(c->counters.ratios[PERF_MEANS_INSTRUCTIONS], is_new));
	table_number(table, "other_load", side_of(c->other_load, is_new));
	table_guess(table, "joules", input->joules, true);
	table_text(table, "path", input->path);
	table_text(table, "command", *command ? command : NULL);
}

static void suggest_repeats(struct page *page, const struct input *base, const struct input *new,
			    size_t runs)
{
	CLEANUP(freep) char *base_command = command_of(base->profile);
	CLEANUP(freep) char *new_command = command_of(new->profile);
	CLEANUP(freep) char *quoted = name_quoted(base_command);
	/* One command line for both means that the program was rebuilt in place. */
	bool named =
		base->profile->source == SOURCE_RECORDING && strcmp(base_command, new_command) != 0;
	CLEANUP(freep)
	char *sides = mem_format("--baseline %s -- %s", named ? quoted : "OLD",
				 named ? new_command : "NEW");
	bool together = pairing_ran_together(new->profile);

	if (!together)
		page_add(page, SECTION_NEXT, "scaler-record --together %s", sides);
	page_add(page, SECTION_NEXT, "scaler-record %s--repeat %zu %s",
		 together ? "--together " : "", runs, sides);
}

static void add_sides(struct page *page, const struct input *base, const struct input *new,
		      const struct judgement *judgement)
{
	struct table *sides = page_table(page, "sides", side_columns);

	sides->fixed = true;
	add_side(sides, base, judgement, false);
	add_side(sides, new, judgement, true);
	page_bases(page, judgement);
}

static struct joined_side joined_side_of(const struct input *input)
{
	return (struct joined_side){ input->path, input->runs.ledgers.at[0]->program };
}

static bool is_on_work_alone(const struct gatekeeper *gate)
{
	return gate->on_work && !gate->options.gated;
}

/* The one that the gate is on comes first. Whole counts are not known to be of the same task. */
static void say_verdicts(struct page *page, const struct judgement *judgement,
			 const struct work_comparison *work, const struct gatekeeper *gate)
{
	double min_effect = gate->options.min_effect;
	CLEANUP(freep) char *headline = judgement_headline(judgement, min_effect);

	if (is_on_work_alone(gate)) {
		page_work_verdict(page, work, min_effect);
		page_add(page, SECTION_SENTENCE, "Time: %s", headline);
		return;
	}
	page_add(page, SECTION_SENTENCE, "%s", headline);
	if (judgement->chosen->verdict >= VERDICT_SLOWER)
		page_cause_path(page, &judgement->chosen->findings);
	if (gate->on_work || !(judgement->chosen->by_ratios || judgement->timed_work))
		page_work_verdict(page, work, min_effect);
}

static int fill_page(struct page *page, const struct request *request, const struct input *base,
		     const struct input *new, const struct judgement *judgement,
		     const struct gatekeeper *gate, struct error *err)
{
	const struct comparison *c = judgement->chosen;
	struct work_comparison work;
	const char *path = new->path;
	struct request later = *request;

	later.inputs.at = &path;
	later.inputs.n = 1;
	work_compare(&base->runs.ledgers, &new->runs.ledgers, &gate->options, judgement, &work);
	say_verdicts(page, judgement, &work, gate);
	add_verdict(page, c, &work, gate->options.min_effect, gate_decide(gate, c, &work, page));
	gate_warn_of_runs(gate, page);
	warn_of_setting(page, base, new);
	warn_of_noise(page, c, judgement->by[BASIS_WALL].other_load);
	warn_of_inputs(page, base, new);
	add_sides(page, base, new, judgement);
	if (request->compared) {
		int rc = page_joined(page, request, joined_side_of(base), joined_side_of(new), err);

		if (rc < 0)
			return rc;
	}
	page_findings(page, &c->findings, &later);
	page_whole_counters(page, c);
	page_work(page, &work, gate->on_work || (work.verdict != VERDICT_SAME && !c->by_ratios));
	page_count_changes(page, judgement,
			   base->profile->coverage < 1 || new->profile->coverage < 1);
	if (c->findings.n)
		page_follow_up(page, c->findings.at, &later);
	if (c->runs_needed && !is_on_work_alone(gate))
		suggest_repeats(page, base, new, c->runs_needed);
	return 0;
}

/* With the keys of any other comparison, and no figure. */
static void fill_refusal(struct page *page, const struct request *request, const struct input *base,
			 const struct input *new, const struct gatekeeper *gate)
{
	const struct shift unknown = { NAN, NAN };
	const struct comparison none = { .change = NAN,
					 .low = NAN,
					 .high = NAN,
					 .wall_ns = unknown,
					 .other_load = unknown,
					 .parallelism = unknown,
					 .counters.ratios[PERF_MEANS_INSTRUCTIONS] = unknown };
	const struct judgement judgement = { .by[BASIS_WALL] = none, .requests = unknown };
	const struct work_comparison work = { 0 };

	add_verdict(page, &none, &work, gate->options.min_effect, gate_refuse(gate, page));
	add_sides(page, base, new, &judgement);
	page_findings(page, &none.findings, request);
	page_work(page, &work, false);
	page_count_changes(page, &judgement, false);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(input_release) struct input base = { 0 };
	CLEANUP(input_release) struct input new = { 0 };
	struct gatekeeper gate = { .base = &base.runs, .new = &new.runs };
	CLEANUP(judgement_release) struct judgement judgement = { 0 };
	int rc = gate_read_flags(&gate, request, err);

	if (rc >= 0)
		rc = load_both(request, &base, &new, err);
	if (rc < 0)
		return rc;
	page_note_command(page, new.profile);
	if (request->canvas)
		request->canvas->compared(request->canvas->context, base.path, new.path);
	if (!gate_admit(&gate, pairing_of(base.profile, new.profile))) {
		fill_refusal(page, request, &base, &new, &gate);
		return 0;
	}
	if (!are_of_a_kind(&base, &new)) {
		drop_rows(&base);
		drop_rows(&new);
	}
	bases_compare(&base.runs.ledgers, &new.runs.ledgers, &gate.options, &judgement);
	if (isnan(judgement.chosen->change))
		return error_set(err, -ENODATA,
				 "%s and %s have neither a wall time nor an IPC in common",
				 base.path, new.path);
	return fill_page(page, request, &base, &new, &judgement, &gate, err);
}

static const struct flag flags[] = {
	MIN_EFFECT_FLAG,
	{ .name = "fail-above",
	  .argument = "PERCENT",
	  .help = "with --diff: exit 0 only if a slowdown above this is ruled out" },
	{ .name = "fail-on",
	  .argument = "WHAT,...",
	  .help = "with --fail-above: time (the default), work, or measures of work" },
	{ .name = "ok-status",
	  .argument = "N,...",
	  .help = "with --diff: the exit statuses of a run that did its work" },
	{ 0 },
};

const struct view diff_view = {
	.flag = { .name = "diff", .help = "given BASE and NEW: is NEW slower, and why?" },
	.flags = flags,
	.operands_max = 2,
	.build = build,
};
