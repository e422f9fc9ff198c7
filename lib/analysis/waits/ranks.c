/* The parts of a job that pass messages depend on each other: they get one clock and one track. */
#include "lib/analysis/waits/model.h"
#include "lib/profile/operations.h"

static double start_in_job(const struct run *run, const struct run *other)
{
	return (double)((
		int64_t)((uint64_t)run->start.start_ns - (uint64_t)other->start.start_ns +
			 (uint64_t)(part_clock_ns(run->part) - part_clock_ns(other->part))));
}

/* Each job is listed under its first part, which need not be the first to begin. */
void ranks_align(const struct history *history)
{
	struct index *firsts = NULL;

	profile_each(part, &history->parts) {
		const struct run *run = part->run;

		if (!run->part || !run_passes_messages(run))
			continue;

		void **slot = index_slot(&firsts, &run->number, sizeof(run->number));
		struct track *first = part->first_rank = *slot = *slot ?: part;

		part->lead_ns = start_in_job(run, first->run);
		first->start = fmin(first->start, part->lead_ns);
	}
	profile_each(part, &history->parts)
		if (part->first_rank)
			part->lead_ns -= part->first_rank->start;
	index_free(&firsts, NULL);
}

typedef VEC(struct lane *) lane_refs;

static void free_refs(void *refs)
{
	vec_free((lane_refs *)refs);
	free(refs);
}

static bool is_rank(const struct lane *lane)
{
	vec_each(period, &lane->periods)
		if (period->operation && period->kind == WAIT_MESSAGE)
			return true;
	return false;
}

/* By the pid of their own process, and of each above it. */
static struct index *list_ranks(const struct track *part)
{
	struct index *ranks = NULL;

	profile_each(rank, &part->lanes) {
		const struct lane *lane = is_rank(rank) ? rank : NULL;

		for (int i = 0; lane && i < CHAIN_MAX; i++, lane = lane->creator) {
			void **slot = index_slot(&ranks, &lane->thread->pid, sizeof(int64_t));
			lane_refs *below = *slot = *slot ?: NEW(lane_refs);

			if (!below->n || below->at[below->n - 1] != rank)
				*vec_add(below) = rank;
		}
	}
	return ranks;
}

static void follow_ranks(struct period *period, const lane_refs *ranks)
{
	struct lane *last = NULL;

	profile_each(rank, ranks)
		if (rank->start < period->end && rank->end > period->start &&
		    (!last || rank->end > last->end))
			last = rank;
	if (!last)
		return;
	period->waker = last;
	period->waker_site = NULL;
	period->wake = fmin(period->end, last->end);
	period->guessed = false;
}

/* In a rank's own process, only the polls of a library's thread. */
static bool stands_by(const struct lane *lane, const struct period *period, bool launches)
{
	if (period_polls(period))
		return launches ? !period->waker || period->guessed
				: !period->waker && lane->root && !lane->root->callee->executable;
	return launches && !period->waker && period->kind == WAIT_CONDITION;
}

/* Whatever ends each wait of a launcher's, it goes on waiting for as long as its ranks run. */
void ranks_find_launchers(const struct track *part)
{
	struct index *all = list_ranks(part);

	profile_each(lane, &part->lanes) {
		const lane_refs *ranks = index_find(all, &lane->thread->pid, sizeof(int64_t));

		if (!ranks || lane->has_peers)
			continue;
		vec_each(period, &lane->periods)
			if (stands_by(lane, period, !lanes_share_a_process(lane, *ranks->at)))
				follow_ranks(period, ranks);
	}
	index_free(&all, free_refs);
}

static void add_part(struct track *job, struct track *part)
{
	part->index = job->parts.n;
	*vec_add(&job->parts) = part;
	job->start = fmin(job->start, part->start);
	job->end = fmax(job->end, part->end);
	job->cpus += part->cpus;
	if (part->main && (!job->main || part->main->end > job->main->end))
		job->main = part->main;
	profile_each(lane, &part->lanes)
		*vec_add(&job->lanes) = lane;
}

static void number_actors(struct track *job)
{
	vec_sort(&job->lanes, lane_order);
	profile_each(lane, &job->lanes)
		*vec_add(&job->actors) = lane;
	profile_each(part, &job->parts)
		for (size_t i = part->lanes.n; i < part->actors.n; i++)
			*vec_add(&job->actors) = part->actors.at[i];
	for (size_t i = 0; i < job->actors.n; i++) {
		job->actors.at[i]->index = i;
		job->actors.at[i]->track = job;
	}
}

void ranks_join(struct history *history)
{
	struct index *jobs = NULL;

	history->tracks.n = 0;
	profile_each(part, &history->parts) {
		if (!part->first_rank) {
			*vec_add(&history->tracks) = part;
			continue;
		}

		struct track **job =
			(struct track **)index_pair_slot(&jobs, part->first_rank, NULL);

		if (!*job) {
			*job = *vec_add(&history->tracks) = NEW(struct track);
			(*job)->start = INFINITY;
		}
		add_part(*job, part);
	}
	profile_each(track, &history->tracks)
		if (track->parts.n)
			number_actors(track);
	index_free(&jobs, NULL);
}
