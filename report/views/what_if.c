/* What making a call faster would gain. */
#include <errno.h>

#include "lib/analysis/hot/path_finder.h"
#include "lib/analysis/what_if/what_if.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/sections/parts.h"
#include "report/sections/paths.h"
#include "report/sections/waits.h"

#define SPEEDUPS_MAX 16
#define DOUBT_SHARE 0.1 /* of the wall time */

static const struct column figure_columns[] = {
	{ .key = "wall_ns", .unit = UNIT_NS },
	{ .key = "predicted_wall_ns", .unit = UNIT_NS },
	{ .key = "saved_thread_ns", .unit = UNIT_NS },
	{ .key = "reliable", .unit = UNIT_FLAG },
	{ 0 },
};

static const struct column prospect_columns[] = {
	{ .key = "wall_ns", .title = "Gain at 100%", .unit = UNIT_NS },
	{ .key = "half_wall_ns", .title = "At 50%", .unit = UNIT_NS },
	{ .key = "time_ns", .title = "Own time", .unit = UNIT_NS },
	{ .key = "cause", .unit = UNIT_WORD },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ .key = "caller", .title = "Caller", .unit = UNIT_NAME, .spare = 1 },
	{ .key = "where", .title = "Line", .unit = UNIT_NAME, .spare = 2 },
	{ 0 },
};

struct question {
	struct speedup speedups[SPEEDUPS_MAX];
	const char *words[SPEEDUPS_MAX];
	char *copies[SPEEDUPS_MAX]; /* that the speedups point into */
	size_t count;
};

static void question_release(struct question *question)
{
	for (size_t i = 0; i < question->count; i++)
		free(question->copies[i]);
}

static int add_speedup(struct question *question, const char *word, struct error *err)
{
	if (question->count == SPEEDUPS_MAX)
		return error_set(err, -EINVAL, "--what-if takes at most %d patterns", SPEEDUPS_MAX);

	size_t at = question->count++;
	char *copy = question->copies[at] = mem_string(word), *end = NULL;
	char *colon = strchr(copy, ':'), *equals = strrchr(copy, '=');
	double percent = equals ? strtod(equals + 1, &end) : NAN;

	if (!colon || !equals || colon == copy || colon + 1 >= equals || end == equals + 1 ||
	    end[*end == '%'] || !(percent >= 0 && percent <= 100))
		return error_set(err, -EINVAL,
				 "--what-if takes OBJECT:SYMBOL=PERCENT, from 0 to 100, such as "
				 "libz.so.1:deflate=50; not '%s'",
				 word);
	*colon = *equals = 0;
	question->words[at] = word;
	question->speedups[at] = (struct speedup){ copy, colon + 1, percent / 100 };
	return 0;
}

static int read_question(const struct request *request, struct question *question,
			 struct error *err)
{
	int rc = 0;

	vec_each(given, &request->flags)
		if (rc == 0 && *given->value && !strcmp(given->flag->name, "what-if"))
			rc = add_speedup(question, given->value, err);
	for (size_t i = 0; rc == 0 && i < request->operands.n; i++)
		rc = add_speedup(question, request->operands.at[i], err);
	return rc;
}

/* Returns whether there is reason to doubt. */
static bool add_doubts(struct page *page, const struct profile *profile,
		       const struct what_if *what_if)
{
	struct doubts doubts = what_if_doubts(what_if);
	const struct site *site = doubts.site;

	if (doubts.crowded > DOUBT_SHARE)
		page_add(
			page, SECTION_NOTE,
			"For %s of the run, something else had the CPU. Shorter work loses less to "
			"that, which is part of the gain.",
			format_share(doubts.crowded).text);
	if (!site || doubts.unexplained + doubts.guessed + doubts.summed < DOUBT_SHARE)
		return false;

	CLEANUP(freep)
	char *call = code_words(site->callee->name, site->edge ? site->edge->symbol : NULL);
	const char *remedy =
		profile->has_wakers || site->role == ROLE_SPIN
			? ""
			: " Tracepoints give the real wakers; see scaler-record --check.";

	if (doubts.summed > fmax(doubts.unexplained, doubts.guessed))
		page_add(page, SECTION_WARNING,
			 "The recording lacks the dependencies to be sure: for %s of the run, "
			 "waits in %s "
			 "are too many to have been kept singly.",
			 format_share(doubts.summed).text, call);
	else if (doubts.guessed > doubts.unexplained)
		page_add(page, SECTION_WARNING,
			 "The recording lacks the dependencies to be sure: for %s of the run, what "
			 "ended "
			 "the waits in %s is inferred.%s",
			 format_share(doubts.guessed).text, call, remedy);
	else
		page_add(page, SECTION_WARNING,
			 "The recording lacks the dependencies to tell: for %s of the run it waits "
			 "in %s "
			 "with no waker, and those waits keep their length here.%s",
			 format_share(doubts.unexplained).text, call, remedy);
	return true;
}

static int add_prediction(struct page *page, struct table *figures, const struct profile *profile,
			  const struct what_if *what_if, const struct question *question,
			  struct error *err)
{
	struct prediction prediction =
		what_if_predict(what_if, question->speedups, question->count);
	double gain_ns = recorded_ns(profile) - prediction.wall_ns;

	if (prediction.unmatched)
		return error_set(
			err, -EINVAL,
			"no call or sampled function matches '%s'; --calls lists the calls",
			question->words[prediction.unmatched - 1]);
	table_number(figures, "predicted_wall_ns", prediction.wall_ns);
	table_number(figures, "saved_thread_ns", prediction.saved_ns);
	if (isnan(gain_ns)) {
		table_number(figures, "reliable", false);
		page_add(page, SECTION_WARNING,
			 "The recording's dependencies contradict each other, so it cannot tell.");
		return 0;
	}
	page_add(page, SECTION_SENTENCE, "The run would take %s, not %s: %s %s.",
		 format_ns(prediction.wall_ns).text, format_ns(recorded_ns(profile)).text,
		 format_share(fabs(gain_ns) / recorded_ns(profile)).text,
		 gain_ns < 0 ? "more" : "less");
	page_add(page, SECTION_SENTENCE, "The threads save %s in all, and the run %s.",
		 format_ns(prediction.saved_ns).text, format_ns(fmax(0, gain_ns)).text);
	if (prediction.cuts_waits)
		page_add(page, SECTION_NOTE,
			 "This shortens waits for other threads, as if those were ready sooner.");
	return 0;
}

static void table_prospect(struct table *table, const struct prospect *prospect,
			   const struct path_finder *finder)
{
	const struct activity *work = prospect->activity;
	const struct edge *edge = work ? work->edge : prospect->group->site->edge;
	const struct component *component = work ? work->component : prospect->group->site->callee;
	enum cause cause = !edge && component->executable ? CAUSE_OWN_CODE : CAUSE_SLOWER_CALLS;

	table_row(table);
	table_number(table, "wall_ns", prospect->whole_ns < 0 ? 0 : prospect->whole_ns);
	table_number(table, "half_wall_ns", prospect->half_ns < 0 ? 0 : prospect->half_ns);
	table_number(table, "time_ns", prospect->time_ns);
	table_text(table, "cause", cause_name(work ? cause : prospect->group->cause));
	table_text(table, "function", edge ? edge->symbol : work ? work->function : NULL);
	table_text(table, "component", component->name);
	table_text(table, "caller", edge ? edge->caller->name : NULL);

	spot_list path = { 0 };

	path_finder_get(finder, edge ? edge->caller->name : NULL, component->name,
			edge   ? edge->symbol
			: work ? work->function
			       : NULL,
			!work, &path);
	table_path(table, &path);
	vec_free(&path);
}

static void add_ranking(const struct request *request, struct page *page, const struct study *study,
			const struct what_if *what_if)
{
	struct table *table = page_table(page, "findings", prospect_columns);
	prospect_list prospects = { 0 };

	table_extend(table, path_columns);
	table->shown = ROWS_SOME;
	if (!what_if)
		return;
	table_title(table, "Wall time gained, were a call's own time that much shorter");
	what_if_rank(what_if, study->waits, &prospects);

	CLEANUP(path_finder_release) struct path_finder finder;

	path_finder_init(&finder, study->profile);
	vec_each(prospect, &prospects)
		table_prospect(table, prospect, &finder);

	const struct activity *best = prospects.n ? prospects.at[0].activity : NULL;

	if (best && best->function) {
		CLEANUP(freep)
		char *pattern = mem_format("%s:%s=20", best->component->name, best->function);

		request_suggest(request, page, "what-if", pattern);
	}
	vec_free(&prospects);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(question_release) struct question question = { 0 };
	struct study study = { 0 };
	CLEANUP(what_if_freep) struct what_if *what_if = NULL;
	int rc = read_question(request, &question, err);

	if (rc < 0)
		return rc;
	rc = request_study(request, &study, err);
	if (rc < 0)
		return rc;
	page_introduce(page, study.profile);

	struct table *figures = page_figures(page, NULL, figure_columns);

	figures->json_only = true;
	table_number(figures, "wall_ns", recorded_ns(study.profile));
	if (page_wait_limits(page, study.profile))
		what_if = what_if_new(study.history);
	table_number(figures, "reliable", what_if && !add_doubts(page, study.profile, what_if));
	if (!question.count)
		add_ranking(request, page, &study, what_if);
	else if (what_if)
		return add_prediction(page, figures, study.profile, what_if, &question, err);
	return 0;
}

const struct view what_if_view = {
	.flag = { .name = "what-if",
		  .argument = "PATTERN=PERCENT",
		  .optional = true,
		  .help = "the wall time, were those calls that much shorter; alone, what is worth "
			  "shortening" },
	.operands_max = SPEEDUPS_MAX,
	.build = build,
};
