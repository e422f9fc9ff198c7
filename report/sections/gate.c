#include "report/sections/gate.h"

#include <errno.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/sections/comparison.h"
#include "report/sections/parts.h"
#include "report/sections/work.h"

#define EXIT_SLOWER 3
#define EXIT_OPEN 4

static int read_statuses(const char *list, struct status_set *set, struct error *err)
{
	CLEANUP(freep) char *copy = mem_string(list);
	size_t status;

	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		if (!parse_count(word, &status) || status >= EXIT_STATUSES)
			return error_set(err, -EINVAL,
					 "--ok-status takes exit statuses such as 0,1, not '%s'",
					 list);
		set->has[status] = true;
	}
	return 0;
}

static int refuse_subject(const char *word, struct error *err)
{
	char *names = mem_string("time, work");

	for (int i = 0; i < WORKS; i++) {
		CLEANUP(freep) char *before = names;

		names = mem_format("%s, %s", before, work_name(i));
	}
	error_set(err, -EINVAL, "--fail-on takes any of %s, not '%s'", names, word);
	free(names);
	return -EINVAL;
}

static int read_subjects(const char *list, struct gatekeeper *gate, struct error *err)
{
	CLEANUP(freep) char *copy = mem_string(list);

	if (!gate->gated)
		return error_set(err, -EINVAL, "--fail-on needs the limit that --fail-above gives");
	gate->options.gated = false;
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		int work = 0;

		while (work < WORKS && strcmp(word, work_name(work)) != 0)
			work++;
		if (work < WORKS)
			gate->named |= 1U << work;
		else if (!strcmp(word, "work"))
			gate->on_work = (1U << WORKS) - 1;
		else if (!strcmp(word, "time"))
			gate->options.gated = true;
		else
			return refuse_subject(word, err);
	}
	gate->on_work |= gate->named;
	return 0;
}

int gate_read_flags(struct gatekeeper *gate, const struct request *request, struct error *err)
{
	struct diff_options *options = &gate->options;
	const char *statuses = request_flag(request, "ok-status");
	const char *subjects = request_flag(request, "fail-on");

	options->limit = INFINITY;
	gate->gated = options->gated = request_flag(request, "fail-above");
	gate->ok_given = statuses;
	gate->min_effect_given = request_flag(request, "min-effect");

	int rc = request_percent(request, "fail-above", &options->limit, err);

	options->min_effect = fmin(DIFF_MIN_EFFECT, options->limit);
	if (rc >= 0)
		rc = request_percent(request, "min-effect", &options->min_effect, err);
	if (rc >= 0 && subjects)
		rc = read_subjects(subjects, gate, err);
	return rc >= 0 && statuses ? read_statuses(statuses, &gate->ok, err) : rc;
}

bool gate_admit(struct gatekeeper *gate, struct pairing pairing)
{
	if (!gate->min_effect_given && !isnan(pairing.min_effect))
		gate->options.min_effect = fmin(pairing.min_effect, gate->options.limit);
	gate->options.until_firm = pairing.until_firm;
	if (!gate->ok_given) {
		gate->assumed = endings_usual(gate->base, gate->new);
		gate->ok.has[gate->assumed] = true;
	}
	gate->options.paired = endings_sift(gate->base, gate->new, &gate->ok, pairing.paired);
	return endings_are_sound(gate->base) && endings_are_sound(gate->new);
}

/* "run 3 of the base (exit 1)", or "4 of 10 runs of the base (run 2: exit 1)"; NULL if none. */
static char *bad_runs(const struct side_runs *side, const char *name)
{
	size_t count = side->ended.n - side->good;

	vec_each(ended, &side->ended) {
		if (ended->good)
			continue;

		CLEANUP(freep) char *ending = ending_of(ended->run);

		if (count == 1)
			return mem_format("run %zu of %s (%s)", ended->number, name, ending);
		return mem_format("%zu of %zu runs of %s (run %zu: %s)", count, side->ended.n, name,
				  ended->number, ending);
	}
	return NULL;
}

static char *all_bad_runs(const struct gatekeeper *gate)
{
	CLEANUP(freep) char *base = bad_runs(gate->base, "the base");
	CLEANUP(freep) char *new = bad_runs(gate->new, "the new side");

	return mem_format("%s%s%s", base ?: "", base && new ? " and " : "", new ?: "");
}

void gate_warn_of_runs(const struct gatekeeper *gate, struct page *page)
{
	CLEANUP(freep) char *runs = all_bad_runs(gate);

	if (*runs)
		page_add(page, SECTION_WARNING, "Left out%s: %s.",
			 gate->options.paired ? ", with the other half of each pair" : "", runs);
	if (gate->assumed && !gate->gated)
		page_add(page, SECTION_WARNING,
			 "Both sides end with status %1$d. If that is no failure, give "
			 "--ok-status=%1$d.",
			 gate->assumed);
}

/* Takes `why`. */
static void stop(struct page *page, int status, char *why)
{
	page_add(page, SECTION_SENTENCE, "%s", why);
	page->status = status;
	page->complaint = why;
}

static char *why_open(const struct comparison *c, double percent)
{
	CLEANUP(freep)
	char *remedy =
		!c->runs_needed ? mem_string("Wall time cannot settle it")
		: c->by_ratios
			? mem_format("Counts alone cannot settle it: record about %zu runs of each",
				     c->runs_needed)
		: c->runs_needed >= DIFF_RUNS_MAX
			? mem_format("The change is so near the limit that %d runs of each may not "
				     "settle it",
				     DIFF_RUNS_MAX)
			: mem_format("About %zu runs of each%s would settle it", c->runs_needed,
				     c->paired ? "" : ", interleaved,");

	return mem_format("Gate open: a slowdown above %g%% is neither shown nor ruled out. %s.",
			  percent, remedy);
}

/* The measures that the gate is on, and of which that is the answer. */
static unsigned work_where(const struct gatekeeper *gate, const struct work_comparison *work,
			   enum gate answer)
{
	unsigned measures = 0;

	for (int i = 0; i < WORKS; i++)
		if (work->of[i].gate == answer &&
		    (work_is_known(&work->of[i]) || gate->named & 1U << i))
			measures |= 1U << i;
	return measures & gate->on_work;
}

static char *why_work_is_open(const struct gatekeeper *gate, const struct work_comparison *work)
{
	CLEANUP(freep) char *open = work_changes(work, work_where(gate, work, GATE_OPEN));

	return mem_format("Gate open: over %g%% more work is neither shown nor ruled out: %s.",
			  100 * gate->options.limit, *open ? open : "none was measured");
}

const char *gate_decide(const struct gatekeeper *gate, const struct comparison *c,
			const struct work_comparison *work, struct page *page)
{
	CLEANUP(freep) char *more = work_changes(work, work_where(gate, work, GATE_SHOWN));
	double percent = 100 * gate->options.limit;

	if (!gate->gated)
		return NULL;
	if (c->gate == GATE_SHOWN) {
		stop(page, EXIT_SLOWER,
		     mem_format("Gate failed: it is slower by more than %g%%.", percent));
		return "slower";
	}
	if (*more) {
		stop(page, EXIT_SLOWER,
		     mem_format("Gate failed: it does over %g%% more work: %s.", percent, more));
		return "more-work";
	}
	if (gate->assumed) {
		stop(page, EXIT_FAILURE,
		     mem_format("Gate failed: both sides end with status %1$d. If that is no "
				"failure, give --ok-status=%1$d.",
				gate->assumed));
		return "broken";
	}
	if (c->gate == GATE_OPEN) {
		stop(page, EXIT_OPEN, why_open(c, percent));
		return "open";
	}
	if (gate->on_work && (!work->measured || work_where(gate, work, GATE_OPEN))) {
		stop(page, EXIT_OPEN, why_work_is_open(gate, work));
		return "open";
	}
	page_add(page, SECTION_SENTENCE, "Gate passed: %s above %g%% is ruled out.",
		 !gate->on_work        ? "a slowdown"
		 : gate->options.gated ? "a rise of time or work"
				       : "a rise of work",
		 percent);
	return "passed";
}

const char *gate_refuse(const struct gatekeeper *gate, struct page *page)
{
	CLEANUP(freep) char *runs = all_bad_runs(gate);
	CLEANUP(freep) char *why = mem_format("No comparison: %s did not succeed.", runs);

	page_add(page, SECTION_WARNING, "%s", why);
	if (!gate->gated)
		return NULL;
	page->status = EXIT_FAILURE;
	page->complaint = TAKE(why);
	return "broken";
}
