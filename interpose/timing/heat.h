/* Deciding which edges are hot and short, and giving them hot stubs. */
#pragma once

#include "interpose/patch/tables.h"

#define HEAT_CALLS 512      /* in each window that is judged */
#define HEAT_EARLY_CALLS 64 /* enough, where another process has found the edge hot */
#define HEAT_THINNING 8     /* of calls a little over brief, one in so many is noted */
#define HEAT_LEAST_GAP 8    /* calls between probes, on average */

/* Judges the window of calls, which has ended or has just reached HEAT_EARLY_CALLS. */
void heat_judge(struct slot *slot, uint64_t now);

/* A call that was timed, or only counted. */
static inline void heat_note_call(struct slot *slot, uint64_t took, uint64_t now)
{
	/* A few long calls in a window keep an edge timed; a lone one does not. */
	uint64_t most = HEAT_CALLS / 3 * arena->settings.brief;
	unsigned weight = 1;

	/* Such calls may stay timed for good, and each would take the slot from the other CPUs. */
	if (took > arena->settings.brief && took < arena->settings.stall) {
		if (now * 0x9e3779b97f4a7c15 > UINT64_MAX / HEAT_THINNING)
			return;
		weight = HEAT_THINNING;
	}
	slot->spent += weight * (took < most ? took : most);
	unsigned calls = slot->calls += weight;

	if (UNLIKELY(calls >= HEAT_CALLS || calls - HEAT_EARLY_CALLS < weight))
		heat_judge(slot, now);
}

/* A probe or a stall of a hot edge. If its calls have grown long, it is timed again. */
void heat_note_sample(struct slot *slot, uint64_t took);

/*
 * For a probe that was not brief. An interrupt is far likelier to hit a probe than a tiny call, so
 * such a probe stands for other calls only if the edge had another like it shortly before.
 */
bool heat_is_lone_outlier(struct slot *slot, int64_t probes);

/* Gives the slot a hot stub, if there is one left, and routes its calls there. */
void heat_up(struct slot *slot);

/* A probe was made from here. An edge's first few such sites get return stubs within its hot stub.
 */
void heat_note_site(uint32_t hot, uintptr_t return_address);

/* A call found its lock held. From now on one that finds it free may still wait, and is watched. */
void heat_note_contention(struct slot *slot);

/* Has a hot slot timed again. */
void heat_cool(struct slot *slot);

uint16_t heat_random_gap(struct arena_thread *thread, uint64_t mean);

/* Chooses how many calls pass before the next probe. */
void heat_arm(struct arena_thread *thread, struct arena_hot *hot);

enum counted_way heat_way(uint32_t hot);

/* What a hot stub adds to a call, times COST_SCALE. */
int64_t heat_cost(uint32_t hot);

/* For a new arena. A thread may be in any hot stub, so each is kept for the slot that had it. */
void heat_forget(void);
