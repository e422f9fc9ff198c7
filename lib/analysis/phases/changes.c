#include "lib/analysis/phases/changes.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/analysis/phases/suspects.h"
#include "lib/analysis/phases/tiers.h"
#include "lib/base/error.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/formats/recording/limits.h"
#include "lib/profile/select.h"

#define EXPLAINED_MAX 8
#define WINDOWS_MAX 5

struct search {
	struct changes *changes;
	const struct course *course;
	struct selection whole;
	double min_effect;
};

/* The first slice that ends at a time or later; or the last. */
static size_t slice_at(const struct course *course, double ns)
{
	size_t slice = 0;

	while (slice + 1 < course->slice_ends.n && course->slice_ends.at[slice] < ns)
		slice++;
	return slice;
}

/* The points of a range that lie between two times. */
static struct range points_between(const struct course *course, struct range range, double from_ns,
				   double to_ns)
{
	while (range.from < range.to && course_start_of(course, range) < from_ns)
		range.from++;
	while (range.from < range.to && course_end_of(course, range) > to_ns)
		range.to--;
	return range;
}

/*
 * Calls are known by the epoch, so the epochs that hold a range's ends tell of other iterations
 * too. Those are left out. If nothing is left, the nearest whole epoch stands in, and failing that
 * the range itself.
 */
static struct range clear_part(const struct course *course, struct range range, bool is_after)
{
	const struct range all = { 0, course->points.n };
	size_t first = slice_at(course, course_start_of(course, range));
	size_t last = slice_at(course, course_end_of(course, range));
	double from_ns = course->slice_ends.at[first], to_ns = course_slice_start(course, last);
	struct range clear = points_between(course, range, from_ns, to_ns);

	if (clear.from < clear.to)
		return clear;
	if (is_after)
		to_ns = course->slice_ends.at[MIN(first + 1, course->slice_ends.n - 1)];
	else
		from_ns = course_slice_start(course, last ? last - 1 : 0);
	clear = points_between(course, all, from_ns, to_ns);
	return clear.from < clear.to ? clear : range;
}

static bool ends_iterations(const struct thread *thread, const void *course)
{
	return index_find(((const struct course *)course)->tids, &thread->tid, sizeof(thread->tid));
}

static void add_window(const struct search *search, struct range window, ledger_list *ledgers)
{
	const struct course *course = search->course;
	struct profile *profile = search->changes->profile;
	struct selection selection = search->whole;
	double total_ns = 0;

	selection.from_ns = (int64_t)fmin(course_start_of(course, window), 1e18);
	selection.to_ns =
		MAX((int64_t)fmin(course_end_of(course, window), 1e18), selection.from_ns + 1);
	if (course->scattered && course->tids && !profile->some_threads) {
		selection.keep_thread = ends_iterations;
		selection.context = course;
	}

	ledgers_add(ledgers, profile, &selection);

	struct ledger *ledger = ledgers->at[ledgers->n - 1];

	for (size_t i = window.from; i < window.to; i++)
		total_ns += course->points.at[i].mean_ns * course->points.at[i].count;
	if (course->scattered) {
		ledger->wall_ns = total_ns;
		ledger->weighed = false;
	}
	ledger_divide(ledger, course_iterations_in(course, window));
}

/* Parts of a range serve as repeats of it. */
static void add_range(const struct search *search, struct range range, ledger_list *ledgers)
{
	double fitting =
		(course_end_of(search->course, range) - course_start_of(search->course, range)) /
		(0.9 * INTERVAL_NS);
	size_t points = range.to - range.from;
	size_t count = MIN(points, (size_t)fmin(fitting, WINDOWS_MAX));

	/* Two say less of the noise than the engine assumes of one. */
	count = count < 3 ? 1 : count;
	for (size_t i = 0; i < count; i++)
		add_window(search,
			   (struct range){ range.from + points * i / count,
					   range.from + points * (i + 1) / count },
			   ledgers);
}

static bool is_minor_step(const struct change *other, const struct change *change)
{
	return other->turn.shape == SHAPE_STEP &&
	       fabs(log1p(change_size(other))) < fabs(log1p(change_size(change))) / 3;
}

/* The two sides of a step, taken on past the much smaller steps next to it. */
static struct turn widened(const struct changes *changes, const struct change *change)
{
	const struct change *first = changes->list.at, *end = first + changes->list.n;
	struct turn turn = change->turn;

	if (turn.shape == SHAPE_DRIFT)
		return turn;
	for (const struct change *c = change; c > first && is_minor_step(c - 1, change); c--)
		turn.before.from = MIN(turn.before.from, c[-1].turn.before.from);
	for (const struct change *c = change + 1; c < end && is_minor_step(c, change); c++)
		turn.after.to = MAX(turn.after.to, c->turn.after.to);
	return turn;
}

static void explain(const struct search *search, struct change *change, struct turn turn)
{
	const struct range ranges[] = { clear_part(search->course, turn.before, false),
					clear_part(search->course, turn.after, true) };
	const struct diff_options options = { .min_effect = search->min_effect / 2,
					      .established = true };
	ledger_list before = { 0 }, after = { 0 };

	add_range(search, ranges[0], &before);
	add_range(search, ranges[1], &after);
	diff_compare(&before, &after, &options, &change->comparison);
	change->explained =
		log1p(change->comparison.change) / log1p(change_size(change)) >= 1.0 / 3;
	if (change->explained) {
		suspects_question(search->changes, change, ranges);
	} else {
		findings_free(&change->comparison.findings);
		change->comparison.machine = MACHINE_NONE;
	}
	ledgers_free(&before);
	ledgers_free(&after);
}

double change_weight(const struct change *change)
{
	return (change->by_tiers ? 1 : fabs(log1p(change_size(change)))) *
	       (change->until_ns - change->at_ns);
}

static void explain_weightiest(const struct search *search)
{
	vec_each(change, &search->changes->list) {
		size_t heavier = 0;

		vec_each(other, &search->changes->list)
			heavier += change_weight(other) > change_weight(change);
		if (heavier < EXPLAINED_MAX)
			explain(search, change, widened(search->changes, change));
	}
}

/* A JIT that is still at work on new code makes bumps on its way down. They are no slowdowns. */
static void drop_warming(struct changes *changes, double min_effect)
{
	turn_list turns = { 0 };
	size_t kept = 0;

	vec_each(change, &changes->list) {
		if (change_is_slowdown(change) && change_reason(change) == REASON_WARM_UP) {
			findings_free(&change->comparison.findings);
			continue;
		}
		changes->list.at[kept++] = *change;
		*vec_add(&turns) = change->turn;
	}
	changes->list.n = kept;
	changes->trend = detect_trend(&turns, changes->course.points.n, min_effect);
	vec_free(&turns);
}

static bool is_warming(const struct change *change)
{
	return !change_is_slowdown(change) && change_reason(change) == REASON_WARM_UP;
}

/* A JIT takes a program down in stages, and they are one warm-up. */
static void join_warming(const struct search *search)
{
	struct changes *changes = search->changes;
	size_t kept = 0;

	vec_each(change, &changes->list) {
		struct change *last = kept ? &changes->list.at[kept - 1] : NULL;
		struct turn turn = change->turn;

		if (!last || !is_warming(change) || turn.shape == SHAPE_DRIFT ||
		    !(is_warming(last) || last->turn.shape == SHAPE_WARM_UP)) {
			changes->list.at[kept++] = *change;
			continue;
		}
		turn.shape = SHAPE_WARM_UP;
		turn.before = last->turn.before;
		turn.level_before = last->turn.level_before;
		findings_free(&last->comparison.findings);
		*last = *change;
		last->turn = turn;
		findings_free(&last->comparison.findings);
		explain(search, last, turn);
	}
	changes->list.n = kept;
}

static void add_change(struct changes *changes, const struct turn *turn)
{
	const struct course *course = &changes->course;
	const struct point *point = &course->points.at[turn->at];
	struct change *change = vec_add(&changes->list);

	*change = (struct change){ .turn = *turn,
				   .at_ns = point->start_ns,
				   .at_iteration = course->pace ? NAN : point->first };
}

static void add_changes(struct changes *changes, double min_effect)
{
	const struct course *course = &changes->course;
	size_t n = course->points.n;
	CLEANUP(freep) double *times = mem_zeroed(n, sizeof(*times));
	turn_list turns = { 0 };

	for (size_t i = 0; i < n; i++)
		times[i] = course->points.at[i].mean_ns;
	detect_turns((struct values){ times, n }, min_effect, &turns);
	vec_each(turn, &turns)
		add_change(changes, turn);
	vec_each(change, &changes->list)
		change->until_ns = course_end_of(course, widened(changes, change).after);
	vec_free(&turns);
}

static int earlier(const void *a, const void *b)
{
	const struct share_step *first = a, *second = b;

	return COMPARE(first->at_ns, second->at_ns)
		       ?: COMPARE(shift_growth(second->share), shift_growth(first->share));
}

static void add_share_steps(struct changes *changes)
{
	const struct course *course = &changes->course;
	size_t n = course->slice_ends.n;
	CLEANUP(freep) double *totals = mem_zeroed(n, sizeof(*totals));
	CLEANUP(freep) double *shares = mem_zeroed(n, sizeof(*shares));

	vec_each(track, &course->components)
		for (size_t i = 0; i < track->n; i++)
			totals[i] += fmax(0, track->at[i]);
	profile_each(component, &changes->profile->components) {
		turn_list turns = { 0 };
		double highest = 0;

		for (size_t i = 0; i < n && component->index < course->components.n; i++) {
			double own = track_at(&course->components.at[component->index], i);

			shares[i] = totals[i] > 0 ? fmax(0, own) / totals[i] : 0;
			highest = fmax(highest, shares[i]);
		}
		if (highest >= SHARE_STEP_MIN)
			detect_steps((struct values){ shares, n }, SHARE_STEP_MIN, &turns);
		vec_each(turn, &turns)
			*vec_add(&changes->shares) = (struct share_step){
				component,
				course_slice_start(course, turn->at),
				{ turn->level_before, turn->level_after },
			};
		vec_free(&turns);
	}
	vec_sort(&changes->shares, earlier);
}

int changes_find(struct profile *profile, double min_effect, struct changes *out, struct error *err)
{
	struct search search = {
		out, &out->course, { .run = profile->loaded.run ?: 1 }, min_effect
	};

	*out = (struct changes){ .profile = profile, .cache_full_ns = NAN };
	profile_select(profile, &search.whole);
	if (profile->job.parts.n)
		return error_set(
			err, -EINVAL,
			"phases are found in one process tree; give the folder of one rank");
	if (profile->coverage < 1)
		return error_set(err, -EINVAL,
				 "recording was paused, which would pass for a change; choose a "
				 "recorded range with --from and --to (--overview shows them)");
	/* Nothing in the folded part has a time. */
	if (profile->folded_ns > 0) {
		if (profile->folded_ns >= profile->wall_ns)
			return error_set(err, -EINVAL,
					 "--max-size has folded that range into totals");
		out->skipped_ns = profile->from_ns + ceil(profile->folded_ns) + 1;
		search.whole.from_ns = (int64_t)fmin(out->skipped_ns, 0x1p61);
		profile_select(profile, &search.whole);
	}
	course_init(&out->course, profile);
	if (!out->course.slice_ends.n)
		return 0;
	add_changes(out, min_effect);
	if (out->course.pace || !out->course.points.n)
		add_share_steps(out);
	explain_weightiest(&search);
	drop_warming(out, min_effect);
	join_warming(&search);
	tiers_add_changes(out, &search.whole);
	profile_select(profile, &search.whole);
	out->cache_full_ns =
		conduct_cache_filled(profile->selected.at[0], profile->selected.at[0]->from_ns,
				     profile->selected.at[0]->to_ns);
	return 0;
}

void changes_release(struct changes *changes)
{
	vec_each(change, &changes->list)
		findings_free(&change->comparison.findings);
	vec_free(&changes->list);
	vec_free(&changes->shares);
	course_release(&changes->course);
}
