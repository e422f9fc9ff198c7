#include "lib/analysis/what_if/what_if.h"

#include "lib/analysis/sizes.h"
#include "lib/analysis/what_if/placing.h"
#include "lib/analysis/what_if/replay.h"

/* Each costs two replays. Together they fill a screen. */
#define ACTIVITIES_TRIED 16
#define WAITS_TRIED 4

/* A track's replay, and when that ends with nothing changed. */
struct rehearsal {
	const struct track *track;
	struct replay *replay;
	double end;
};

struct what_if {
	const struct history *history;
	VEC(struct rehearsal) rehearsals;
};

/* One question: by savings, by an activity, or by a group of waits. */
struct trial {
	const struct savings *savings;
	const struct activity *activity;
	const struct wait_group *group;
	double share; /* the most that anything is shortened by */

	/* Of the track being replayed, by lane. */
	float **pieces;     /* the share of each that is saved */
	double *lane_saved; /* likewise, of all its work */
	double **before;    /* of a lane with peers, as from add_up() */
	double saved_ns;    /* over all tracks */
	bool cuts_waits;
};

static double tick_saved(const void *context, const struct tick *tick)
{
	const struct trial *trial = context;
	const struct savings *savings = trial->savings;

	if (!savings)
		return tick->activity == trial->activity ? trial->share : 0;
	return fmax(savings_at(savings, tick->site),
		    tick->function ? savings->functions[tick->function->index] : 0);
}

/* By how much the question itself shortens a wait. One for another thread ends when that is done.
 */
static double wait_saved(const struct trial *trial, const struct period *period)
{
	if (trial->group)
		return period->site->edge == trial->group->site->edge &&
				       period->kind == trial->group->kind &&
				       period->site->function == trial->group->site->function
			       ? trial->share
			       : 0;
	if (trial->savings && period_is_for_a_peer(period))
		return period->kind == WAIT_MESSAGE ? savings_at(trial->savings, period->site) : 0;
	if (!trial->savings || period->meeting || period->kind == WAIT_JOIN)
		return 0;
	return period->waker ? savings_direct(trial->savings, period->site)
			     : savings_at(trial->savings, period->site);
}

/* The share of a lane's work that is saved while a sum lasts. */
static double saved_beside(const struct trial *trial, const struct lane *lane,
			   const struct period *sum)
{
	const double *before = trial->before[lane->index];
	size_t first = count_upto(&lane->pieces, .end, sum->start);
	size_t end = count_upto(&lane->pieces, .start, sum->end);

	if (!before || first >= end)
		return 0;
	return (before[2 * end] - before[2 * first]) /
	       fmax(1, before[2 * end + 1] - before[2 * first + 1]);
}

/* It waits less for a quicker peer, and longer where its own work no longer hides the peer's. */
static double summed_lateness(const struct trial *trial, const struct lane *lane,
			      const struct period *sum)
{
	double peer = saved_beside(trial, sum->waker, sum);

	return sum->late_ns *
	       fmax(0, 1 - peer + sum->hidden * (saved_beside(trial, lane, sum) - peer));
}

static double wait_speed(const void *context, const struct lane *lane, const struct period *period)
{
	const struct trial *trial = context;
	double saved = wait_saved(trial, period);

	if (period->summed && period->late_ns > 0)
		return (summed_lateness(trial, lane, period) +
			(1 - saved) * (period->ns - period->late_ns)) /
		       period->ns;
	/* Other summed waits are taken to shrink as the work of the thread that ends them does. */
	if (saved == 0 && period->summed && period->waker)
		saved = trial->lane_saved[period->waker->index];
	return 1 - saved;
}

static double work_speed(const void *context, const struct lane *lane, const struct piece *piece)
{
	const float *saved = ((const struct trial *)context)->pieces[lane->index];

	return saved ? 1 - saved[piece - lane->pieces.at] : 1;
}

/* By the shim's inclusive times, less the waits within. A call within another counts once. */
static double timed_saving(const struct savings *savings, const struct lane *lane)
{
	double saved_ns = 0;

	profile_each(stay, &lane->stays)
		saved_ns += stay->total_ns * fmax(0, savings_direct(savings, stay->site) -
							     savings->within[stay->site->index]);
	if (saved_ns <= 0)
		return NAN;
	vec_each(period, &lane->periods)
		saved_ns -= period->ns * savings_at(savings, period->site);
	vec_each(sum, &lane->sums)
		saved_ns -=
			sum->kind == WAIT_PREEMPTED ? 0 : sum->ns * savings_at(savings, sum->site);
	return fmax(0, saved_ns);
}

static double sampled_saving(const struct trial *trial, const struct lane *lane)
{
	double saved = 0, all = 0;

	vec_each(tick, &lane->ticks) {
		saved += tick->ns * tick_saved(trial, tick);
		all += tick->ns;
	}
	return all > 0 ? lane->running_ns * saved / all : 0;
}

/* For each piece and for the end, two figures: the work saved before it, and all the work. */
static double *add_up(const struct lane *lane, const float *shares)
{
	double *before = mem_zeroed(2 * (lane->pieces.n + 1), sizeof(*before));

	for (size_t i = 0; i < lane->pieces.n; i++) {
		double ns = piece_running_ns(&lane->pieces.at[i]);

		before[2 * i + 2] = before[2 * i] + shares[i] * ns;
		before[2 * i + 3] = before[2 * i + 1] + ns;
	}
	return before;
}

static void prepare_lane(struct trial *trial, const struct lane *lane)
{
	double saved_ns = trial->savings ? timed_saving(trial->savings, lane) : NAN;

	if (isnan(saved_ns))
		saved_ns = sampled_saving(trial, lane);
	saved_ns = fmin(saved_ns, trial->share * lane->running_ns);
	if (saved_ns > 0) {
		trial->pieces[lane->index] = mem_zeroed(lane->pieces.n + 1, sizeof(float));
		placing_spread(lane, tick_saved, trial, saved_ns, trial->share,
			       trial->pieces[lane->index]);
		trial->lane_saved[lane->index] = saved_ns / lane->running_ns;
		trial->saved_ns += saved_ns;
		if (lane->has_peers)
			trial->before[lane->index] = add_up(lane, trial->pieces[lane->index]);
	}
	vec_each(period, &lane->periods) {
		trial->saved_ns += (period->ns - period->late_ns) * wait_saved(trial, period);
		trial->cuts_waits |= period->waker && !period_is_for_a_peer(period) &&
				     wait_saved(trial, period) > 0;
	}
}

/* As a share of the track's replay, so that what the replay gets wrong in both cancels. */
static double track_gain(const struct rehearsal *rehearsal, struct trial *trial)
{
	const struct track *track = rehearsal->track;
	const struct speeds speeds = { trial, work_speed, wait_speed };
	CLEANUP(freep)
	float **pieces = trial->pieces = mem_zeroed(track->actors.n + 1, sizeof(float *));
	CLEANUP(freep)
	double *saved = trial->lane_saved = mem_zeroed(track->actors.n + 1, sizeof(*saved));
	CLEANUP(freep)
	double **before = trial->before = mem_zeroed(track->actors.n + 1, sizeof(double *));
	double lasted_ns = 0;

	profile_each(lane, &track->actors) {
		if (!lane->serves_device)
			prepare_lane(trial, lane);
		lasted_ns = fmax(lasted_ns, lane->end - track->start);
	}

	double end = replay_run(rehearsal->replay, &speeds);

	for (size_t i = 0; i < track->actors.n; i++) {
		free(pieces[i]);
		free(before[i]);
	}
	trial->before = NULL;
	trial->pieces = NULL;
	trial->lane_saved = NULL;
	return rehearsal->end == track->start
		       ? 0
		       : lasted_ns * (rehearsal->end - end) / (rehearsal->end - track->start);
}

static double gain_of(const struct what_if *what_if, struct trial *trial)
{
	double gain_ns = 0;

	vec_each(rehearsal, &what_if->rehearsals)
		gain_ns += track_gain(rehearsal, trial) / (double)what_if->rehearsals.n;
	return gain_ns;
}

struct what_if *what_if_new(const struct history *history)
{
	struct what_if *what_if = NEW(struct what_if);

	what_if->history = history;
	profile_each(track, &history->tracks) {
		struct replay *replay = replay_new(track);

		*vec_add(&what_if->rehearsals) =
			(struct rehearsal){ track, replay, replay_run(replay, NULL) };
	}
	return what_if;
}

void what_if_free(struct what_if *what_if)
{
	if (!what_if)
		return;
	vec_each(rehearsal, &what_if->rehearsals)
		replay_free(rehearsal->replay);
	vec_free(&what_if->rehearsals);
	free(what_if);
}

struct prediction what_if_predict(const struct what_if *what_if, const struct speedup *speedups,
				  size_t count)
{
	const struct history *history = what_if->history;
	CLEANUP(savings_release) struct savings savings;
	struct prediction prediction = { .unmatched = savings_init(&savings, history->profile,
								   speedups, count) };
	struct trial trial = { .savings = &savings, .share = savings.most };

	prediction.wall_ns = recorded_ns(history->profile) - gain_of(what_if, &trial);
	prediction.saved_ns = trial.saved_ns / history->runs;
	prediction.cuts_waits = trial.cuts_waits;
	return prediction;
}

static int longer_prospect(const void *a, const void *b)
{
	return COMPARE(((const struct prospect *)b)->time_ns,
		       ((const struct prospect *)a)->time_ns);
}

static int better_prospect(const void *left, const void *right)
{
	const struct prospect *a = left, *b = right;

	/* Where another thread becomes the limit for both, the one that gets there sooner. */
	return COMPARE(or_zero(b->whole_ns + b->half_ns), or_zero(a->whole_ns + a->half_ns));
}

static void list_activities(const struct history *history, prospect_list *prospects)
{
	profile_each(activity, &history->activities)
		vec_add(prospects)->activity = activity;
	each_actor(lane, history)
	{
		vec_each(tick, &lane->ticks)
			prospects->at[tick->activity->index].time_ns +=
				lane->serves_device ? 0 : tick->ns / history->runs;
	}
	vec_sort(prospects, longer_prospect);
	while (prospects->n > ACTIVITIES_TRIED ||
	       (prospects->n && prospects->at[prospects->n - 1].time_ns <
					NOTABLE_SHARE * recorded_ns(history->profile)))
		prospects->n--;
}

void what_if_rank(const struct what_if *what_if, const struct waits *waits,
		  prospect_list *prospects)
{
	const struct history *history = what_if->history;
	size_t tried = 0;

	list_activities(history, prospects);
	profile_each(group, &waits->groups)
		if (!wait_is_for_a_thread(group->kind) && group->kind != WAIT_PREEMPTED &&
		    !group->handoff && group->kind != WAIT_DEVICE &&
		    group->wall_ns > NOTABLE_SHARE * recorded_ns(history->profile) &&
		    (!group->blame.component || 2 * group->wall_ns > group->blocked_ns) &&
		    tried++ < WAITS_TRIED)
			*vec_add(prospects) =
				(struct prospect){ .group = group, .time_ns = group->blocked_ns };
	vec_each(prospect, prospects) {
		struct trial trial = { .activity = prospect->activity,
				       .group = prospect->group,
				       .share = 1 };

		prospect->whole_ns = gain_of(what_if, &trial);
		trial.share = 0.5;
		prospect->half_ns = gain_of(what_if, &trial);
	}
	vec_sort(prospects, better_prospect);
}

static void add_doubt(struct doubts *doubts, struct votes *sites, const struct period *period)
{
	bool for_a_thread = wait_is_for_a_thread(period->kind) || period->kind == WAIT_UNKNOWN ||
			    period->kind == WAIT_PIPE || period->kind == WAIT_MESSAGE;
	double *doubt = NULL;

	if (period->summed)
		doubt = (for_a_thread && !period->outside) || period->waker ? &doubts->summed
									    : NULL;
	else if (period->guessed)
		doubt = &doubts->guessed;
	else if (!period->waker && (period->watches || (for_a_thread && !period->outside)))
		doubt = &doubts->unexplained;
	if (doubt) {
		double ns = period->summed ? fmax(period->critical_ns, period->wall_ns)
					   : period->critical_ns;

		*doubt += ns;
		votes_add(sites, period->site, NULL, ns);
	}
}

struct doubts what_if_doubts(const struct what_if *what_if)
{
	const struct history *history = what_if->history;
	double wall_ns = recorded_ns(history->profile) * (double)history->tracks.n;
	struct doubts doubts = { 0 };
	struct votes sites = { 0 };

	each_lane(lane, history)
	{
		if (lane->track->lanes.n == 1)
			continue;
		vec_each(period, &lane->periods)
			add_doubt(&doubts, &sites, period);
		vec_each(sum, &lane->sums)
			add_doubt(&doubts, &sites, sum);
	}
	vec_each(rehearsal, &what_if->rehearsals)
		profile_each(lane, &rehearsal->track->lanes)
			vec_each(window, &lane->windows)
				doubts.crowded += window->critical_ns * window->preempted *
						  (1 - replay_own_share(rehearsal->replay, lane));
	votes_free(&sites);
	return (struct doubts){ fmin(1, doubts.unexplained / wall_ns),
				fmin(1, doubts.guessed / wall_ns), fmin(1, doubts.summed / wall_ns),
				doubts.crowded / wall_ns, sites.best.first };
}
