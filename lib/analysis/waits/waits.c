/* Sums a history's periods into groups, and finds who is to blame for each. */
#include <sys/param.h>

#include "lib/analysis/waits/model.h"

/* Of a waker's samples and waits, for each wait: it keeps the work linear in the waits. */
#define ASKED 32

/*
 * One poll serves a program for every purpose, through a wrapper or two. So polls are told apart by
 * this many of their callers. Any more would scatter one purpose over many rows.
 */
#define POLL_CALLERS 3

/* A group, with what is needed only to make it. */
struct ballot {
	struct wait_group group; /* first: freed through it */
	struct votes sites, stacks, culprits, activities, behind;
	const struct lane *last_lane;
	double total_ns, woken_ns, guessed_ns, handoff_ns, exclusive_ns; /* over all runs */
	double uneven_ns, chained_ns, critical_ns, relayed_ns;
	double spun_ns, told_ns, for_receivers_ns; /* of total_ns; the second is by an adapter */
	double wakerless_ns;                       /* of its effect */
};

struct tallying {
	const struct history *history;
	struct waits *waits;
	struct graph graph;
};

double period_effect(const struct waits *waits, const struct period *period)
{
	return waits->goal == GOAL_REQUESTS ? period->delay_ns / waits->overlap
					    : fmax(period->wall_ns, period->uneven_ns);
}

/* A thread that joins another has handed it its place, and is idle whatever that one does. */
static double period_active(const struct waits *waits, const struct period *period)
{
	if (waits->goal == GOAL_REQUESTS)
		return period->stalled_ns;
	return period->kind == WAIT_JOIN && period->waker ? 0 : period_effect(waits, period);
}

const struct site *period_culprit(const struct period *period)
{
	const struct site *site =
		period->exclusive && period->holder_site ? period->holder_site : period->waker_site;

	return site && site->edge ? site : NULL;
}

struct blame blame_of_site(const struct site *site)
{
	return (struct blame){ site->edge->caller, site->function ? site->function->name : NULL };
}

/* Each run has its own copy of a name. */
static const char *same_name(struct tallying *tallying, const char *name)
{
	void **slot = index_slot(&tallying->waits->names, name, strlen(name) + 1);

	return *slot = *slot ?: (void *)name;
}

/* The outermost of those callers, or NULL. */
static const struct function *poll_purpose(const struct site *site, const struct stack *stack)
{
	while (site->edge && stack && stack_component(stack) == site->callee)
		stack = stack->caller;
	for (int i = 1; i < POLL_CALLERS && stack && stack->caller; i++)
		stack = stack->caller;
	return stack ? stack_function(stack) : NULL;
}

/* The innermost that has a line of the user's own; or NULL. */
static const struct function *own_waiter(const struct stack *stack)
{
	for (; stack; stack = stack->caller)
		vec_each(frame, &stack->location->frames)
			if (frame->file && !frame->file->of_the_system)
				return stack_function(stack);
	return NULL;
}

/* Outside any intercepted call, only its stack tells a wait from another. */
static bool goes_by_stack(const struct period *period)
{
	return !period->site->edge && period->kind != WAIT_PREEMPTED;
}

static struct ballot *ballot_of(struct tallying *tallying, const struct period *period)
{
	const struct site *site = period->site;
	const char *name = period->name ? same_name(tallying, period->name) : NULL;
	bool placed = period->kind != WAIT_PREEMPTED;
	const struct function *waiter = goes_by_stack(period) ? own_waiter(period->stack) : NULL;
	enum reason reason =
		placed ? reason_of_role(role_of_wait(site, period->stack), true) : REASON_NONE;
	const uintptr_t key[] = { reason,
				  site->edge ? (uintptr_t)site->edge : (uintptr_t)site->callee,
				  placed ? (uintptr_t)(waiter ?: site->function) : 0,
				  period->kind,
				  (uintptr_t)name,
				  period_polls(period) && !waiter
					  ? (uintptr_t)poll_purpose(site, period->stack)
					  : 0 };
	/* A thread waits for the interpreter lock in one call, and to hand it over in another. */
	void **slot = reason == REASON_GIL
			      ? index_pair_slot(&tallying->waits->ballots, site->edge->caller, NULL)
			      : index_slot(&tallying->waits->ballots, key, sizeof(key));

	if (!*slot) {
		struct ballot *ballot = *slot = NEW(struct ballot);

		ballot->group.kind = period->kind;
		ballot->group.reason = reason;
		ballot->group.object = name;
		ballot->group.waiter = waiter;
		*vec_add(&tallying->waits->groups) = &ballot->group;
	}
	return *slot;
}

/* What a waker did for part of a wait. Each answer counts `weight` times. */
struct question {
	double from, to, weight;
	size_t most;
	int depth;
};

static void ask_ticks(struct ballot *ballot, const struct lane *waker, struct question question)
{
	size_t first = count_upto(&waker->ticks, .time, question.from);
	size_t end = count_upto(&waker->ticks, .time, question.to);
	size_t stride = end > first ? (end - first - 1) / question.most + 1 : 1;

	for (size_t i = first; i < end; i += stride)
		votes_add(&ballot->activities, waker->ticks.at[i].activity, NULL,
			  question.weight * waker->ticks.at[i].ns * (double)stride);
}

/* Behind another wait, a relayed one or a peer's stands for what its waker did, and so on down. */
/* NOLINTNEXTLINE(misc-no-recursion): at most CHAIN_MAX deep */
static void ask_lane(struct tallying *tallying, struct ballot *ballot, const struct lane *waker,
		     struct question question)
{
	const period_list *periods = &waker->periods;
	size_t first = count_upto(periods, .end, question.from);
	size_t end = count_upto(periods, .start, question.to);
	size_t stride = end > first ? (end - first - 1) / question.most + 1 : 1;

	ask_ticks(ballot, waker, question);
	for (size_t i = first; i < end; i += stride) {
		const struct period *wait = &periods->at[i];
		struct ballot *behind = ballot_of(tallying, wait);
		bool passes = wait->relayed || wait->late_ns > 0;
		struct question next = { fmax(question.from, wait->start),
					 fmin(question.to, passes ? wait->wake : wait->end),
					 question.weight * (double)stride,
					 MAX(1, question.most / (end - first)),
					 question.depth + 1 };

		if (next.from >= next.to)
			continue;
		if (passes && next.depth < CHAIN_MAX)
			ask_lane(tallying, ballot, wait->waker, next);
		else if (behind != ballot)
			votes_add(&ballot->behind, behind, NULL,
				  next.weight * (next.to - next.from));
	}
}

/* A call that waits for a device is for all that ran meanwhile, on whichever lane. */
static void ask_devices(struct ballot *ballot, const struct lane *last, struct question question)
{
	const struct track *part = last->part;

	for (size_t i = part->lanes.n; i < part->actors.n; i++)
		if (lanes_share_a_process(part->actors.at[i], last))
			ask_ticks(ballot, part->actors.at[i], question);
}

static void ask_waker(struct tallying *tallying, struct ballot *ballot, const struct period *period)
{
	const struct site *culprit = period_culprit(period);

	if (culprit)
		votes_add(&ballot->culprits, culprit->edge->caller,
			  culprit->function ? culprit->function->name : NULL, period->ns);
	if (!period->waker)
		return;
	ballot->woken_ns += period->ns;
	ballot->guessed_ns += period->guessed ? period->ns : 0;
	ballot->relayed_ns += period->relayed ? period->ns : 0;

	struct question question = { period->start, period->wake, 1, .most = ASKED };

	if (period->summed) {
		question.to = period->end;
		question.weight = (period_is_for_a_peer(period) ? period->late_ns : period->ns) /
				  fmax(period->end - period->start, 1);
	}
	if (period->waker->thread->device)
		ask_devices(ballot, period->waker, question);
	else if (period->summed)
		ask_ticks(ballot, period->waker, question);
	else
		ask_lane(tallying, ballot, period->waker, question);
}

static double longest_of(const struct history *history, const struct lane *lane,
			 const struct period *period)
{
	if (period->kind == WAIT_PREEMPTED)
		return history_stay(history, lane, period->site)->longest_preemption_ns;
	return period->summed ? period->ns / fmax(period->count, 1) : period->ns;
}

static void add_poll(struct tallying *tallying, struct ballot *ballot, const struct period *period)
{
	void **slot = index_pair_slot(&tallying->waits->polls, period->site, period->stack);
	struct site_waits *poll = *slot ?: (*slot = NEW(struct site_waits));

	poll->waited_ns += period->ns;
	poll->blocked_active_ns += period_active(tallying->waits, period);
	votes_add(&ballot->stacks, period->stack, NULL, period->ns);
}

/* A spin lock's wait is spinning even while its thread is preempted. Others may go on to sleep. */
static double spun_ns(const struct period *period)
{
	if (period_is_for_a_peer(period))
		return period->kind == WAIT_MESSAGE ? period->ns : period->spinning_ns;
	if (period->site->role == ROLE_SPIN && site_waits(period->site))
		return period->kind == WAIT_PREEMPTED ? 0 : period->ns;
	return period->uncalled && (period->site->role == ROLE_SPIN ||
				    role_at(period->site, period->stack) == ROLE_SPIN)
		       ? period->spinning_ns
		       : 0;
}

static void add_period(struct tallying *tallying, const struct lane *lane,
		       const struct period *period)
{
	struct ballot *ballot = ballot_of(tallying, period);
	struct wait_group *group = &ballot->group;
	struct site_waits *site = &tallying->waits->sites[period->site->index];
	double runs = tallying->history->runs;
	double effect_ns = period_effect(tallying->waits, period) / runs;
	double active_ns = period_active(tallying->waits, period) / runs;

	group->count += period->count / runs;
	group->blocked_ns += period->ns / runs;
	group->spinning_ns += period->spinning_ns / runs;
	group->max_ns = fmax(group->max_ns, longest_of(tallying->history, lane, period));
	group->in_progress |= period->open;
	group->threads += ballot->last_lane != lane;
	ballot->last_lane = lane;
	ballot->exclusive_ns += period->exclusive ? period->ns : 0;
	group->late_ns += period->kind == WAIT_CONDITION ? 0 : period->late_ns / runs;
	if (period_is_for_a_peer(period) && period->kind == WAIT_MESSAGE) {
		ballot->handoff_ns += period->late_ns;
		ballot->told_ns += period->waker || period->outside ? period->ns : 0;
		if (message_awaits_receiver(&period->operation->sum))
			ballot->for_receivers_ns += period->late_ns;
	} else if (period->watches || period_is_handoff(period)) {
		ballot->handoff_ns += period->ns;
	}
	ballot->spun_ns += spun_ns(period);
	ballot->critical_ns += period->critical_ns;
	ballot->chained_ns +=
		tallying->waits->goal == GOAL_RUN ? period->wall_ns / runs : effect_ns;
	ballot->uneven_ns += fmin(period->uneven_ns / runs, effect_ns);
	votes_add(&ballot->sites, period->site, NULL, period->ns);
	if (period->kind == WAIT_PREEMPTED) {
		site->preempted_ns += period->ns / runs;
		site->preempted_wall_ns += effect_ns;
		site->preempted_active_ns += active_ns;
		return;
	}
	site->waited_ns += period->ns / runs;
	site->blocked_wall_ns += effect_ns;
	site->blocked_active_ns += active_ns;
	group->wall_ns += effect_ns;
	if (period->stack &&
	    (goes_by_stack(period) || (period->site->blocks_in == WAIT_IO && !period->name)))
		add_poll(tallying, ballot, period);
	if (period->operation && period->stack)
		votes_add(&ballot->stacks, period->stack, NULL, period->ns);
	site->for_device |= period->kind == WAIT_DEVICE && period->site->edge;
	ballot->wakerless_ns += period->waker || period_culprit(period) ? 0 : effect_ns;
	if (!site->group || site->group->wall_ns < group->wall_ns)
		site->group = group;
	tallying->waits->folded_ns += period->summed ? period->ns / runs : 0;
	ask_waker(tallying, ballot, period);
	if (!period->is_spare)
		graph_add(&tallying->graph, lane, period, group);
}

static bool is_for_the_late(const struct wait_group *group)
{
	return 2 * group->late_ns > group->blocked_ns;
}

static enum cause cause_of(const struct ballot *ballot)
{
	if (is_for_the_late(&ballot->group))
		return CAUSE_IMBALANCE;
	if (2 * ballot->told_ns > ballot->total_ns) /* then it is the transfer */
		return CAUSE_IO_WAIT;
	switch (ballot->group.kind) {
	case WAIT_FILE:
	case WAIT_SOCKET:
	case WAIT_PIPE:
	case WAIT_DEVICE:
	case WAIT_IO:
		return CAUSE_IO_WAIT;
	case WAIT_SLEEP:
		return CAUSE_SLEEP;
	case WAIT_FAULT:
		return CAUSE_PAGE_FAULTS;
	case WAIT_PREEMPTED:
		return CAUSE_CPU_CONTENTION;
	case WAIT_UNKNOWN: /* what no thread is seen to end is most often a device's doing */
		return 2 * ballot->woken_ns > ballot->total_ns ? CAUSE_LOCK_WAIT : CAUSE_IO_WAIT;
	default:
		return 2 * ballot->uneven_ns > ballot->group.wall_ns ? CAUSE_IMBALANCE
								     : CAUSE_LOCK_WAIT;
	}
}

/*
 * A call from a runtime, or from a function that all threads share, points at no one. Nor does the
 * next stage of a pipeline, which only hands on.
 */
static bool is_telling(const struct ballot *ballot, struct blame blame)
{
	const struct wait_group *group = &ballot->group;
	const struct function *own = group->site->function;

	return blame.component && !component_is_runtime(blame.component) &&
	       group->kind != WAIT_BARRIER && !(own && blame.function == own->name) &&
	       (group->behind || 2 * ballot->relayed_ns <= ballot->woken_ns);
}

static void decide(struct ballot *ballot, double runs, enum goal goal)
{
	struct wait_group *group = &ballot->group;
	const struct ballot *behind = ballot->behind.best.first;
	const struct activity *work = ballot->activities.best.first;

	ballot->total_ns = group->blocked_ns * runs;
	group->site = ballot->sites.best.first;
	group->waiter = group->waiter ?: group->site->function;
	group->stack = ballot->stacks.best.first;
	group->purpose = group->kind == WAIT_DEVICE || group->kind == WAIT_MESSAGE ||
					 group->kind == WAIT_BARRIER
				 ? NULL
				 : poll_purpose(group->site, group->stack);
	group->threads = (size_t)ceil((double)group->threads / runs);
	group->guessed = 2 * ballot->guessed_ns > ballot->woken_ns;
	group->handoff = 2 * ballot->handoff_ns > ballot->total_ns;
	group->exclusive = 2 * ballot->exclusive_ns > ballot->total_ns;
	group->meanwhile = work;
	if (behind && ballot->behind.best.weight > ballot->activities.total)
		group->behind = &behind->group;
	if (group->kind == WAIT_PREEMPTED)
		group->wall_ns = ballot->chained_ns;
	group->cause = cause_of(ballot);
	if (2 * ballot->spun_ns > ballot->total_ns)
		group->reason = reason_of_role(ROLE_SPIN, false);
	if (group->kind == WAIT_DEVICE)
		group->reason = REASON_DEVICE_SYNC;
	if (group->kind == WAIT_MESSAGE && is_for_the_late(group))
		group->reason = 2 * ballot->for_receivers_ns > group->late_ns * runs
					? REASON_LATE_RECEIVER
					: REASON_LATE_SENDER;
	else if (2 * ballot->told_ns > ballot->total_ns)
		group->reason = REASON_NONE;
	group->blame = (struct blame){ ballot->culprits.best.first, ballot->culprits.best.second };
	if (work && (!is_telling(ballot, group->blame) ||
		     (!group->blame.function && work->component == group->blame.component)))
		group->blame = (struct blame){ work->component, work->function };
	if (behind && group->behind && is_for_the_late(group)) {
		const struct site *site = behind->sites.best.first;

		group->blame =
			(struct blame){ site->callee, site->edge ? site->edge->symbol : NULL };
	}
	if (group->kind == WAIT_DEVICE && 2 * ballot->activities.total < ballot->woken_ns)
		group->latency_ns = (ballot->woken_ns - ballot->activities.total) / runs;
	if ((group->kind == WAIT_MESSAGE && group->cause == CAUSE_IO_WAIT) ||
	    group->latency_ns > 0) {
		group->blame = (struct blame){ 0 };
		group->meanwhile = NULL;
		group->behind = NULL;
	}
	/* Whoever ended those that cost nothing is not to blame for the others. */
	if (wait_is_io(group->kind) && 2 * ballot->wakerless_ns > group->wall_ns &&
	    ballot->wakerless_ns > TOGETHER_SHARE * group->blocked_ns) {
		group->blame = (struct blame){ 0 };
		group->meanwhile = NULL;
		group->behind = NULL;
		group->guessed = false;
		group->unexplained = goal == GOAL_RUN && group->kind == WAIT_IO && !group->object;
	}
	votes_free(&ballot->sites);
	votes_free(&ballot->stacks);
	votes_free(&ballot->culprits);
	votes_free(&ballot->activities);
	votes_free(&ballot->behind);
}

/* Of waits that cost nothing, a contended lock is nearer to costing something than idleness is. */
static int costlier_group(const void *left, const void *right)
{
	const struct wait_group *a = *(struct wait_group *const *)left;
	const struct wait_group *b = *(struct wait_group *const *)right;

	if (a->wall_ns != b->wall_ns)
		return COMPARE(b->wall_ns, a->wall_ns);
	if (a->wall_ns > 0 && (a->behind == b) != (b->behind == a))
		return a->behind == b ? -1 : 1;
	if (a->exclusive != b->exclusive)
		return a->exclusive ? -1 : 1;
	return COMPARE(((const struct ballot *)b)->critical_ns,
		       ((const struct ballot *)a)->critical_ns)
		       ?: COMPARE(b->blocked_ns, a->blocked_ns);
}

static void set_goal(struct waits *waits, const struct history *history, enum goal goal)
{
	double count = 0, total_ns = 0, wall_ns = 0;

	profile_each(track, &history->parts) {
		wall_ns += track->end - track->start;
		vec_each(iteration, &track->run->timeline->iterations) {
			count += (double)iteration->record.count;
			total_ns += (double)iteration->record.total_ns;
		}
	}
	waits->goal = goal;
	waits->requests = goal == GOAL_REQUESTS ? count / history->runs : NAN;
	waits->latency_ns = goal == GOAL_REQUESTS ? total_ns / count : NAN;
	waits->overlap = wall_ns > 0 ? fmax(1, total_ns / wall_ns) : 1;
}

struct waits *waits_analyse(const struct history *history, enum goal goal)
{
	struct waits *waits = NEW(struct waits);
	struct tallying tallying = { history, waits, .graph.waits = waits };

	set_goal(waits, history, goal);
	if (goal == GOAL_REQUESTS)
		profile_each(track, &history->parts)
			request_path_follow(history, track);
	waits->sites = mem_zeroed(history->profile->sites.n + 1, sizeof(*waits->sites));
	each_lane(lane, history)
	{
		vec_each(period, &lane->periods)
			add_period(&tallying, lane, period);
		vec_each(sum, &lane->sums)
			add_period(&tallying, lane, sum);
		vec_each(tick, &lane->ticks) {
			struct site_waits *site =
				tick->site ? &waits->sites[tick->site->index] : NULL;

			if (!site)
				continue;
			site->running_wall_ns += tick->critical ? tick->ns / history->runs : 0;
			site->awaited_ns += tick->awaited * tick->ns / history->runs;
		}
	}
	profile_each(group, &waits->groups)
		decide((struct ballot *)group, history->runs, goal);
	vec_sort(&waits->groups, costlier_group);
	for (size_t i = 0; i < waits->groups.n; i++)
		waits->groups.at[i]->index = i;
	graph_finish(&tallying.graph, history);
	idle_find(waits, history);
	return waits;
}

static struct wait_member member_of(struct waits *waits, const struct lane *lane,
				    const struct period *period)
{
	return (struct wait_member){
		&ballot_of(&(struct tallying){ .waits = waits }, period)->group,
		lane->thread,
		period->waker && period->waker != lane ? period->waker->thread : NULL,
		period->site,
		period->stack,
		period->object,
		track_time_in_job(lane->part, period->start),
		track_time_in_job(lane->part, period->end),
		period->count,
		period->ns,
		period_effect(waits, period),
	};
}

void waits_visit(struct waits *waits, const struct history *history,
		 void (*visit)(void *context, const struct wait_member *member), void *context)
{
	each_lane(lane, history)
	{
		for (size_t i = 0; i < lane->periods.n + lane->sums.n; i++) {
			const struct wait_member member = member_of(
				waits, lane,
				i < lane->periods.n ? &lane->periods.at[i]
						    : &lane->sums.at[i - lane->periods.n]);

			visit(context, &member);
		}
	}
}

void waits_free(struct waits *waits)
{
	if (!waits)
		return;
	profile_each(group, &waits->groups)
		free(group);
	profile_each(object, &waits->objects)
		free(object);
	profile_each(link, &waits->links)
		free(link);
	vec_each(cycle, &waits->cycles)
		vec_free(&cycle->links);
	vec_free(&waits->groups);
	vec_free(&waits->objects);
	vec_free(&waits->links);
	vec_free(&waits->cycles);
	index_free(&waits->ballots, NULL);
	index_free(&waits->names, NULL);
	index_free(&waits->polls, free);
	free(waits->sites);
	free(waits->component_idle_ns);
	free(waits->component_unweighed_ns);
	free(waits->edge_unweighed_ns);
	free(waits->crowding);
	free(waits);
}
