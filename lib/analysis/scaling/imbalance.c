/*
 * A thread that runs alone is either in a serial phase or late. It is late if other threads run the
 * same work beside it at other times, and one of those now waits for it.
 */
#include "lib/analysis/waits/model.h"

/* Work is shared if this much of it had a peer in the same: less is a chance overlap. */
#define SHARED_SHARE 0.02
/* Peers that are remembered for each activity. One that waits is enough, and this stays linear. */
#define RECENT 4

/* The threads that were last seen in an activity, the latest first. */
struct peers {
	struct lane *lanes[RECENT];
};

/* An activity at one site. */
struct place {
	double ticks, accompanied;
};

static void remember(struct peers *peers, struct lane *lane)
{
	size_t at = 0;

	while (at < RECENT - 1 && peers->lanes[at] != lane)
		at++;
	memmove(peers->lanes + 1, peers->lanes, at * sizeof(struct lane *));
	peers->lanes[0] = lane;
}

static struct place *place_of(struct index **places, const struct tick *tick)
{
	bool called = tick->site && tick->site->edge == tick->activity->edge && tick->site->edge;
	void **slot = index_pair_slot(places, tick->activity, called ? tick->site : NULL);

	if (!*slot)
		*slot = NEW(struct place);
	return *slot;
}

static bool is_running(const struct lane *lane, double time)
{
	return time < lane->end && !lane_period_at(lane, time);
}

static void count_company(struct track *track, struct index **places, struct peers *all)
{
	CLEANUP(freep)
	const struct activity **latest =
		mem_zeroed(track->lanes.n + 1, sizeof(const struct activity *));

	profile_each(tick, &track->ticks) {
		struct peers *peers = &all[tick->activity->index];
		struct place *place = place_of(places, tick);

		remember(peers, tick->lane);
		latest[tick->lane->index] = tick->activity;
		place->ticks++;
		for (size_t i = 1; i < RECENT && peers->lanes[i]; i++)
			if (latest[peers->lanes[i]->index] == tick->activity &&
			    is_running(peers->lanes[i], tick->time)) {
				place->accompanied++;
				break;
			}
	}
}

/* A job that only began later, as the last of a build does, has no larger a share. */
static bool has_outlasted(const struct tick *tick, const struct lane *peer)
{
	return peer->end <= tick->time && peer->end > tick->lane->start &&
	       tick->time - tick->lane->start >= peer->end - peer->start;
}

/* The wait of a peer that has done its share; for one that has ended, that of whoever joins them.
 */
static struct period *find_peers_wait(const struct peers *peers, const struct tick *tick)
{
	for (size_t i = 1; i < RECENT && peers->lanes[i]; i++) {
		const struct lane *peer = peers->lanes[i];
		struct period *period = lane_period_at(peer, tick->time);

		if (has_outlasted(tick, peer) && tick->lane->creator)
			period = lane_period_at(tick->lane->creator, tick->time);
		if (period && period_is_handoff(period) && !period->is_spare)
			return period;
	}
	return NULL;
}

static void judge(const struct track *track, struct tick *tick, const struct place *place,
		  const struct peers *peers)
{
	const struct step *step = occupancy_at(track, tick->time);
	double running = fmax(1, step->running), idle = occupancy_idle_share(track, running);
	bool locked = step->locked >= 0.5;
	struct period *wait = NULL;

	if (idle > 0 && !locked && place->accompanied >= SHARED_SHARE * place->ticks)
		wait = find_peers_wait(peers, tick);
	tick->running = (float)running;
	if (wait) {
		tick->peers_wait = wait->site;
		tick->uneven = (float)(idle / running);
		wait->uneven_ns += tick->uneven * tick->ns;
	}
	if (runs_alone(running))
		tick->solitude = locked ? ALONE_LOCKED : wait ? ALONE_UNEVEN : ALONE_SERIAL;
}

void imbalance_judge(const struct history *history, struct track *track)
{
	size_t count = history->activities.n + 1;
	CLEANUP(freep) struct peers *all = mem_zeroed(count, sizeof(*all));
	struct index *places = NULL;

	count_company(track, &places, all);
	memset(all, 0, count * sizeof(*all));
	profile_each(tick, &track->ticks) {
		struct peers *peers = &all[tick->activity->index];

		remember(peers, tick->lane);
		judge(track, tick, place_of(&places, tick), peers);
	}
	index_free(&places, free);
}
