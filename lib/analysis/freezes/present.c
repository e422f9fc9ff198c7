#include "lib/analysis/freezes/present.h"

#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/wait_kinds.h"

/* The latest of each thing that the timeline has of one thread. */
struct trail {
	const struct sample *sample;
	const struct wait *wait, *preemption;
	const struct held *held;
	const struct interval *interval; /* with a usage */
	struct call_figures used;        /* in that */
	struct presence *presence;
	int64_t start_ns; /* of the wait that it is in */
};

static int64_t end_of(const struct wait *wait)
{
	if (!wait)
		return INT64_MIN;
	return MAX(add_saturating(wait->start_ns, wait->duration_ns),
		   add_saturating(wait->off_start_ns, wait->off_ns));
}

static void follow_interval(struct trail *trails, const struct interval *interval)
{
	vec_each(sample, &interval->samples)
		if (sample->main)
			trails[sample->thread->index].sample = sample;
	vec_each(held, &interval->held)
		trails[held->thread->index].held = held;
	vec_each(wait, &interval->waits) {
		struct trail *trail = &trails[wait->thread->index];
		const struct wait **last =
			wait->kind == WAIT_PREEMPTED ? &trail->preemption : &trail->wait;

		if (end_of(wait) > end_of(*last))
			*last = wait;
	}
	vec_each(usage, &interval->usages) {
		struct trail *trail = &trails[usage->thread->index];

		if (trail->interval != interval)
			trail->used = (struct call_figures){ 0 };
		trail->interval = interval;
		figures_add(&trail->used, &usage->sum, 1);
	}
}

static void take_wait(struct presence *presence, const struct wait *wait)
{
	presence->doing = DOING_BLOCKED;
	presence->site = wait->site;
	presence->stack = wait->stack;
	presence->kind = wait->kind;
	presence->name = wait->name;
	presence->object = wait_is_for_a_thread(wait->kind) ? wait->object : 0;
}

static void take_held(struct presence *presence, const struct held *held)
{
	presence->doing = held->flags & HELD_STOPPED ? DOING_STOPPED : DOING_BLOCKED;
	presence->site = held->site;
	presence->stack = held->stack ?: presence->stack;
	presence->kind = held->kind;
	presence->name = held->name;
	presence->object = held->object;
	presence->holder_tid = held->holder ? held->holder->tid : held->holder_tid;
	presence->hung = held->flags & HELD_NEEDS_SIBLING;
}

/* A growing recording does not tell of a short wait in progress, so its last interval decides. */
static enum doing mostly_doing(const struct call_figures *used)
{
	double running_ns = used->context_ns - used->blocked_ns - used->preempted_ns;

	if (2 * used->blocked_ns > used->context_ns)
		return DOING_BLOCKED;
	return used->preempted_ns > running_ns ? DOING_RUNNABLE : DOING_RUNNING;
}

/* The end of a recording ends the waits in progress, too. */
static void describe(struct trail *trail, const struct run *run, const struct held *unended)
{
	struct presence *presence = trail->presence;
	bool waits = run->complete && end_of(trail->wait) >= run->end_ns;
	bool same = waits && trail->held && trail->held->seen_ns >= trail->wait->start_ns;

	trail->held = same ? trail->held : unended;
	if (run->complete)
		presence->doing =
			end_of(trail->preemption) >= run->end_ns ? DOING_RUNNABLE : DOING_RUNNING;
	else
		presence->doing = mostly_doing(&trail->used);
	if (waits || (presence->doing == DOING_BLOCKED && trail->wait && !trail->held))
		take_wait(presence, trail->wait);
	if (trail->held)
		take_held(presence, trail->held);
	if (waits || trail->held) {
		trail->start_ns = trail->held ? trail->held->start_ns : trail->wait->start_ns;
		presence->waited_ns = (double)run->end_ns - (double)trail->start_ns;
		presence->began_before = trail->start_ns <= run->start.start_ns;
	} else if (presence->doing != DOING_BLOCKED && trail->sample) {
		presence->site = trail->sample->site;
		presence->stack = trail->sample->stack;
	}
}

/* A holder that has run since it was seen to be one may have let go. */
static struct trail *blocker_of(struct trail *trails, const struct trail *trail)
{
	const struct held *held = trail->held;
	struct trail *holder = held && held->holder ? &trails[held->holder->index] : NULL;

	return holder && holder->presence && holder->held && holder->start_ns <= held->seen_ns
		       ? holder
		       : NULL;
}

/* A thread waits for one other at most, so a chain either ends or runs into one cycle. */
static void find_cycles(struct present *present, struct trail *trails, size_t count)
{
	CLEANUP(freep) size_t *reached_from = mem_zeroed(count, sizeof(*reached_from));

	for (size_t first = 1; first <= count; first++) {
		struct trail *at = trails[first - 1].presence ? &trails[first - 1] : NULL;

		for (; at && !reached_from[at - trails]; at = blocker_of(trails, at))
			reached_from[at - trails] = first;
		if (!at || reached_from[at - trails] != first)
			continue;
		present->cycles++;
		for (; at && !at->presence->cycle; at = blocker_of(trails, at))
			at->presence->cycle = present->cycles;
	}
}

static void find_hangs(struct present *present)
{
	struct index *alive = NULL; /* by pid */

	vec_each(presence, &present->threads)
		if (!presence->hung || presence->doing == DOING_STOPPED)
			*index_slot(&alive, &presence->thread->pid, sizeof(int64_t)) = presence;
	vec_each(presence, &present->threads)
		presence->hung = !index_find(alive, &presence->thread->pid, sizeof(int64_t));
	index_free(&alive, NULL);
}

static bool is_alive(const struct thread *thread, const struct run *run)
{
	if (run->complete && run->end.ending != ENDING_LEFT_RUNNING)
		return false;
	return !thread->end_ns || (run->complete && thread->end_ns >= run->end_ns);
}

void present_init(struct present *present, const struct profile *profile)
{
	CLEANUP(freep) struct trail *trails = mem_zeroed(profile->threads.n, sizeof(*trails));
	CLEANUP(freep) const struct held **unended = timeline_unended_waits(profile);

	*present = (struct present){ 0 };
	each_interval(interval, run, profile) follow_interval(trails, interval);
	profile_each(thread, &profile->threads)
		if (is_alive(thread, profile->runs.at[thread->run]))
			*vec_add(&present->threads) =
				(struct presence){ thread, .kind = WAIT_UNKNOWN, .waited_ns = NAN };
	vec_each(presence, &present->threads) {
		const struct thread *thread = presence->thread;

		trails[thread->index].presence = presence;
		describe(&trails[thread->index], profile->runs.at[thread->run],
			 unended[thread->index]);
		present->counts[presence->doing]++;
	}
	vec_each(presence, &present->threads) {
		const struct held *held = trails[presence->thread->index].held;

		presence->holder =
			held && held->holder ? trails[held->holder->index].presence : NULL;
	}
	find_cycles(present, trails, profile->threads.n);
	find_hangs(present);
}

void present_release(struct present *present)
{
	vec_free(&present->threads);
}

void presence_path(const struct presence *presence, spot_list *path)
{
	struct site *site = presence->site;

	path->n = 0;
	if (presence->stack || (site && site->edge))
		path_of_charge(
			&(struct charge){ .context = site,
					  .call = site,
					  .function = presence->stack
							      ? stack_function(presence->stack)
							      : site->edge->function,
					  .stack = presence->stack,
					  .placed = true },
			path);
}
