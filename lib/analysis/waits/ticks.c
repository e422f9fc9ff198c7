#include "lib/analysis/waits/model.h"

/* Between ticks that are made up, at least: finer than samples, so that brief threads get some. */
#define MADE_UP_NS (250.0 * NS_PER_US)
/* Of such ticks in all, which bounds their memory. */
#define MADE_UP_MAX 2e6

struct namer {
	struct history *history;
	const struct edge **entries; /* by a function's index: the costliest call that enters it */
	const bool *hosts_peers;     /* by an edge's index, as from find_hosts() */
};

static const struct activity *activity_of(struct history *history, const void *key,
					  struct activity model)
{
	const uintptr_t whole_key[] = { (uintptr_t)key, model.reason };
	void **slot = index_slot(&history->activity_index, whole_key, sizeof(whole_key));

	if (!*slot) {
		model.index = history->activities.n;
		*slot = *vec_add(&history->activities) = NEW(struct activity);
		*(struct activity *)*slot = model;
	}
	return *slot;
}

static bool only_serves_calls(const struct profile *profile, const struct component *component)
{
	return component == profile->shim || !strcmp(component->name, COMPONENT_KERNEL) ||
	       !strcmp(component->name, COMPONENT_VDSO);
}

static const struct activity *name_service(struct history *history, const struct tick *tick,
					   enum reason reason)
{
	const struct component *owner = role_owner(tick->site, tick->stack);

	return activity_of(history, owner,
			   (struct activity){ .component = owner,
					      .function = reason == REASON_GC ? FUNCTION_COLLECTOR
									      : FUNCTION_COMPILER,
					      .reason = reason });
}

/* Code of another component than the context's was reached by a callback or an untimed call. */
static const struct activity *name_tick(const struct namer *namer, const struct tick *tick)
{
	const struct function *function = tick->function;
	const struct site *site = tick->site;
	enum reason reason = reason_of_role(role_in(tick->lane->thread, site, tick->stack), false);

	if (reason == REASON_GC || reason == REASON_WARM_UP)
		return name_service(namer->history, tick, reason);
	if (function && site && only_serves_calls(namer->history->profile, function->component))
		function = NULL;

	const struct component *component = function ? function->component : site->callee;
	const struct edge *edge = site && site->callee == component ? site->edge : NULL;

	if (!edge && function)
		edge = namer->entries[function->index];
	if (edge && !(function && namer->hosts_peers[edge->index] &&
		      namer->entries[function->index] != edge))
		return activity_of(
			namer->history, edge,
			(struct activity){ 0, edge->callee, edge->symbol, .edge = edge });
	if (!function || function == component->unknown)
		return activity_of(namer->history, component,
				   (struct activity){ .component = component });
	return activity_of(namer->history, function,
			   (struct activity){ .component = component, .function = function->name });
}

static double piece_running(const struct piece *piece)
{
	return piece->window ? 1 - piece->window->waiting : 1;
}

static bool is_work(const struct stay *stay)
{
	return stay->self_ns > 0 && !(stay->site->edge && stay->site->edge->wait_kind);
}

/* Deals the sites out to the ticks by their times, each as evenly as can be. */
static void deal_sites(struct tick *ticks, size_t count, const struct stay *stays, size_t kinds,
		       const struct site *fallback)
{
	CLEANUP(freep) double *due = mem_zeroed(kinds + 1, sizeof(*due));
	double total_ns = 0;

	for (size_t k = 0; k < kinds; k++)
		total_ns += is_work(&stays[k]) ? stays[k].self_ns : 0;
	for (size_t i = 0; i < count; i++) {
		size_t best = kinds;

		for (size_t k = 0; k < kinds; k++) {
			if (!is_work(&stays[k]))
				continue;
			due[k] += stays[k].self_ns;
			best = best == kinds || due[k] > due[best] ? k : best;
		}
		due[best] -= total_ns;
		ticks[i].site = best < kinds ? stays[best].site : fallback;
	}
}

/* The order of the calls within the stays' time is unknown, so they are spread over it. */
static void make_up_ticks(struct lane *lane, const struct stay *stays, size_t kinds, double gap_ns)
{
	size_t first_piece = count_upto(&lane->pieces, .end, stays->start);
	size_t end_piece = count_upto(&lane->pieces, .start, stays->end);
	size_t first_tick = lane->ticks.n;
	double running_ns = 0;

	for (size_t i = first_piece; i < end_piece; i++)
		running_ns += piece_running(&lane->pieces.at[i]) *
			      overlap(lane->pieces.at[i].start, lane->pieces.at[i].end,
				      stays->start, stays->end);
	if (running_ns < 1)
		return;
	gap_ns = running_ns / ceil(running_ns / gap_ns);

	double ahead_ns = gap_ns / 2;

	for (size_t i = first_piece; i < end_piece; i++) {
		const struct piece *piece = &lane->pieces.at[i];
		double rate = piece_running(piece), start = fmax(piece->start, stays->start);
		double ns = rate * overlap(piece->start, piece->end, stays->start, stays->end);

		while (ahead_ns < ns) {
			*vec_add(&lane->ticks) = (struct tick){ .time = start + ahead_ns / rate,
								.ns = gap_ns,
								.lane = lane };
			ahead_ns += gap_ns;
		}
		ahead_ns -= ns;
	}
	if (lane->ticks.n > first_tick)
		deal_sites(lane->ticks.at + first_tick, lane->ticks.n - first_tick, stays, kinds,
			   lane->root ? lane->root : stays->site);
}

/* For a recording without samples, and for a thread too brief to get one. */
static void make_up_lane(struct lane *lane, double gap_ns)
{
	if (!lane->interval_stays.n)
		profile_each(stay, &lane->stays)
			*vec_add(&lane->interval_stays) =
				(struct stay){ stay->site, lane->start, lane->end,
					       .self_ns = stay->self_ns };
	for (size_t first = 0, end = 0; first < lane->interval_stays.n; first = end) {
		const struct stay *stays = &lane->interval_stays.at[first];

		while (end < lane->interval_stays.n &&
		       lane->interval_stays.at[end].start == stays->start)
			end++;
		make_up_ticks(lane, stays, end - first, gap_ns);
	}
}

/* Samples miss the kernel without privilege, and the shim's times are exact. */
static void weigh_ticks(struct lane *lane)
{
	double sampled_ns = 0;

	vec_each(tick, &lane->ticks)
		sampled_ns += tick->ns;
	vec_each(tick, &lane->ticks)
		tick->ns *= sampled_ns > 0
				    ? fmax(0, lane->running_ns - lane->preempted_ns) / sampled_ns
				    : 0;
}

const struct edge **entries_of(const struct profile *profile)
{
	const struct edge **entries =
		mem_zeroed(profile->functions.n + 1, sizeof(const struct edge *));

	profile_each(edge, &profile->edges) {
		const struct function *entry =
			profile_find_function(profile, edge->callee, edge->symbol);

		if (entry && !entries[entry->index])
			entries[entry->index] = edge;
	}
	return entries;
}

/* Of the calls around a plain barrier, one that is repeated still names a step of the work. */
static bool is_host(const struct edge *call, const struct period *period)
{
	return call && call->callee != period->site->callee &&
	       (period_is_for_a_peer(period) || call->figures.count <= 1);
}

/* A tail call leaves no frame of its caller's, so it is known by the function that it enters. */
static void mark_hosts(bool *hosts, const struct edge **entries, const period_list *periods)
{
	vec_each(period, periods) {
		if (!period->site ||
		    !(period_is_for_a_peer(period) || period->kind == WAIT_BARRIER))
			continue;
		for (const struct stack *at = period->stack; at; at = at->caller) {
			const struct site *site = at->location->site;
			const struct edge *entry = entries[stack_function(at)->index];

			if (site && is_host(site->edge, period))
				hosts[site->edge->index] = true;
			if (is_host(entry, period))
				hosts[entry->index] = true;
		}
	}
}

/*
 * The calls within which ranks or a team's threads wait for each other. The early and the late are
 * both in such a call, so only its functions tell what they do. For the caller to free.
 */
static bool *find_hosts(const struct history *history, const struct edge **entries)
{
	bool *hosts = mem_zeroed(history->profile->all_edges.n + 1, sizeof(*hosts));

	each_lane(lane, history)
	{
		mark_hosts(hosts, entries, &lane->periods);
		mark_hosts(hosts, entries, &lane->sums);
	}
	return hosts;
}

void ticks_settle(struct history *history)
{
	CLEANUP(freep) const struct edge **entries = entries_of(history->profile);
	CLEANUP(freep) bool *hosts = find_hosts(history, entries);
	const struct namer namer = { history, entries, hosts };
	double running_ns = 0;

	each_lane(lane, history) running_ns += lane->running_ns;
	each_actor(lane, history)
	{
		/* Ticks stand for time on a CPU, but lie over the time without one too. */
		double stretch = lane->running_ns / fmax(1, lane->running_ns - lane->preempted_ns);

		if (!lane->ticks.n)
			make_up_lane(lane,
				     fmax(fmax(1, stretch) * MADE_UP_NS, running_ns / MADE_UP_MAX));
		vec_free(&lane->interval_stays);
		weigh_ticks(lane);
		vec_each(tick, &lane->ticks)
			tick->activity = name_tick(&namer, tick);
	}
}

static int earlier_tick(const void *left, const void *right)
{
	const struct tick *a = *(struct tick *const *)left, *b = *(struct tick *const *)right;

	return a->time != b->time ? COMPARE(a->time, b->time)
				  : COMPARE(a->lane->index, b->lane->index);
}

void ticks_gather(struct track *track)
{
	track->ticks.n = 0;
	profile_each(lane, &track->lanes)
		vec_each(tick, &lane->ticks)
			*vec_add(&track->ticks) = tick;
	vec_sort(&track->ticks, earlier_tick);
}
