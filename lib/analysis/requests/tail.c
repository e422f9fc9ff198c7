#include "lib/analysis/requests/tail.h"

#include "lib/analysis/diff/diff.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/select.h"

#define QUEUED "[queued]"

/* Slow: the slowest hundredth, and any others that take so many medians, up to a tenth of all. */
#define SLOW_SHARE 0.01
#define SLOW_SHARE_MAX 0.1
#define SLOW_MEDIANS 10

#define KINDS_EXPLAINED 12 /* each costs a pass over the profile */

/* The least latency among the slowest. */
static double edge_of_slowest(struct distribution *latencies, double share)
{
	double slowest = fmax(1, floor(share * latencies->count));

	return distribution_quantile(latencies, 1 - (slowest - 1) / latencies->count);
}

double tail_threshold(struct requests *requests)
{
	struct distribution *latencies = &requests->latencies;
	double far_ns = fmax(SLOW_MEDIANS * distribution_quantile(latencies, 0.5),
			     edge_of_slowest(latencies, SLOW_SHARE_MAX));

	return fmin(fmin(edge_of_slowest(latencies, SLOW_SHARE), far_ns), requests->max_ns);
}

/* Who ended the waits of a group's requests. */
struct blame {
	const struct site *waiter, *waker;
	double time_ns;
};

struct blames {
	const struct group *group;
	struct index *index;
	VEC(struct blame *) list;
};

static void blames_release(struct blames *blames)
{
	index_free(&blames->index, free);
	vec_free(&blames->list);
}

static void add_wait(struct blames *blames, const struct wait *wait)
{
	const struct site *site = wait->site, *waker_site = wait->waker.site;

	if (!wait->called || wait->count > 0 || !wait->waker.thread || !waker_site ||
	    !waker_site->edge)
		return;

	double weight = blames->group->choice.weight_at(wait->thread, wait->wake_ns, blames->group);

	if (weight == 0)
		return;

	void **slot = index_pair_slot(&blames->index, site, waker_site);

	if (!*slot) {
		struct blame *blame = *slot = *vec_add(&blames->list) = NEW(struct blame);

		*blame = (struct blame){ .waiter = site, .waker = waker_site };
	}
	((struct blame *)*slot)->time_ns += weight * (double)wait->duration_ns;
}

static int longer_blame(const void *a, const void *b)
{
	return COMPARE((*(struct blame *const *)b)->time_ns, (*(struct blame *const *)a)->time_ns);
}

static void add_blames(struct ledger *ledger, struct blames *blames)
{
	vec_sort(&blames->list, longer_blame);
	profile_each(blame, &blames->list) {
		struct entry *entry = ledger_site_entry(ledger, blame->waiter);

		if (entry->blame_component)
			continue;
		entry->blame_component = mem_string(blame->waker->edge->caller->name);
		if (blame->waker->function)
			entry->blame_function = mem_string(blame->waker->function->name);
	}
}

/* Appends the ledger of a group's mean request. */
static void add_ledger(ledger_list *ledgers, const struct group *group, struct profile *profile)
{
	CLEANUP(blames_release) struct blames blames = { .group = group };

	profile_select(profile, &(struct selection){ .spans = &group->choice });
	each_interval(interval, run, profile) vec_each(wait, &interval->waits)
		add_wait(&blames, wait);

	struct ledger *ledger = *vec_add(ledgers) = ledger_of_profile(profile, NULL);

	add_blames(ledger, &blames);
	ledger_divide(ledger, group->weight / (double)profile->selected_runs);
	ledger->wall_ns = group->mean_ns - group->mean_queued_ns;
}

static bool is_of_delay(const struct finding *finding, enum delay delay, bool has_switches)
{
	if (delay == DELAY_PREEMPTED || finding->cause == CAUSE_CPU_CONTENTION)
		return delay == DELAY_PREEMPTED && finding->cause == CAUSE_CPU_CONTENTION;
	if (finding->reason == REASON_SPINNING)
		return true;
	/* Without switches, a request's waits pass for running. */
	return !has_switches || cause_is_waiting(finding->cause) == (delay == DELAY_BLOCKED);
}

static enum cause plain_cause(const struct kind *kind)
{
	const struct edge *edge = kind->site ? kind->site->edge : NULL;
	enum wait_kind waits = edge ? edge->wait_kind : WAIT_NONE;

	if (kind->delay == DELAY_PREEMPTED)
		return CAUSE_CPU_CONTENTION;
	if (kind->delay == DELAY_RUNNING)
		return edge ? CAUSE_SLOWER_CALLS : CAUSE_OWN_CODE;
	if (waits == WAIT_NONE || waits == WAIT_IO)
		return CAUSE_IO_WAIT;
	return waits == WAIT_SLEEP ? CAUSE_SLEEP : CAUSE_LOCK_WAIT;
}

/* For a kind whose time is spread too thinly for the engine to name a place. */
static void add_plain_finding(struct tail *tail, const struct kind *kind)
{
	const struct edge *edge = kind->site ? kind->site->edge : NULL;
	struct finding *finding = findings_add(
		&tail->findings, plain_cause(kind), kind->site ? kind->site->callee->name : NULL,
		edge ? edge->symbol : NULL, edge ? edge->caller->name : NULL);

	finding->tentative = true;
	finding->text = mem_string("the time is lost in many places");
}

/* An inferred request has no counts, nor the brief contexts that are most of a typical one's work.
 */
static void drop_unmeasured(struct finding *finding)
{
	finding->calls = (struct shift){ NAN, NAN };
	if (finding->cause <= CAUSE_PAGE_FAULTS)
		finding->time_ns.before = NAN;
}

static void add_finding(struct tail *tail, const struct kind *kind, const ledger_list *typical,
			struct profile *profile)
{
	const struct diff_options options = { .min_effect = DIFF_MIN_EFFECT, .established = true };
	CLEANUP(ledgers_free) ledger_list slow = { 0 };
	struct comparison comparison;
	struct finding *chosen = NULL;

	if (kind->delay == DELAY_QUEUED) {
		chosen = findings_add(&tail->findings, CAUSE_QUEUEING, QUEUED, NULL, NULL);
		chosen->time_ns =
			(struct shift){ tail->typical.mean_queued_ns, kind->group.mean_queued_ns };
		if (requests_are_inferred(profile))
			chosen->text = mem_string("the thread serves others before it replies");
		return;
	}
	add_ledger(&slow, &kind->group, profile);
	diff_compare(typical, &slow, &options, &comparison);
	vec_each(finding, &comparison.findings)
		if (!chosen && finding->wall_ns > 0 &&
		    is_of_delay(finding, kind->delay, profile->has_switches))
			chosen = finding;
	if (chosen) {
		if (requests_are_inferred(profile))
			drop_unmeasured(chosen);
		*vec_add(&tail->findings) = *chosen;
		*chosen = (struct finding){ 0 };
	} else {
		add_plain_finding(tail, kind);
	}
	findings_free(&comparison.findings);
}

static int more_grown(const void *a, const void *b)
{
	return COMPARE(((const struct grown_function *)b)->grown_ns,
		       ((const struct grown_function *)a)->grown_ns);
}

static void list_functions(struct tail *tail, const struct ledger *typical,
			   const struct ledger *slow)
{
	profile_each(entry, &slow->functions) {
		const struct entry *usual = ledger_find(typical, entry->key);
		double grown_ns = entry->of[MEASURE_CPU] - (usual ? usual->of[MEASURE_CPU] : 0);

		if (grown_ns >= KIND_SAMPLES_MIN * slow->sample_ns)
			*vec_add(&tail->functions) =
				(struct grown_function){ mem_string(entry->function),
							 mem_string(entry->component), grown_ns };
	}
	vec_sort(&tail->functions, more_grown);
}

void tail_analyse(struct tail *tail, struct requests *requests, double threshold_ns,
		  struct profile *profile)
{
	CLEANUP(ledgers_free) ledger_list slow = { 0 };
	CLEANUP(ledgers_free) ledger_list typical = { 0 };
	struct distribution *latencies = &requests->latencies;
	double below_ns = nextafter(threshold_ns, 0);

	tail->threshold_ns = threshold_ns;
	tail->slow_count = distribution_between(latencies, threshold_ns, INFINITY);
	group_gather(&tail->slow, requests, threshold_ns, INFINITY);
	group_gather(&tail->typical, requests, distribution_quantile(latencies, 0.25),
		     fmin(distribution_quantile(latencies, 0.75), below_ns));
	if (!tail->typical.members.n)
		group_gather(&tail->typical, requests, 0, below_ns);
	if (!tail->slow.members.n || !tail->typical.members.n)
		return;
	group_calibrate(&tail->slow, tail->slow_count);
	tail->kinds = kinds_find(profile, requests, &tail->typical, &tail->slow, threshold_ns);
	add_ledger(&typical, &tail->typical, profile);
	add_ledger(&slow, &tail->slow, profile);
	list_functions(tail, typical.at[0], slow.at[0]);
	for (size_t i = 0; i < tail->kinds.n && i < KINDS_EXPLAINED; i++) {
		add_finding(tail, tail->kinds.at[i], &typical, profile);
		tail->findings.at[i].wall_ns = tail->kinds.at[i]->lost_ns / tail->slow.weight;
	}
	profile_select(profile, NULL);
}

void tail_release(struct tail *tail)
{
	group_release(&tail->slow);
	group_release(&tail->typical);
	findings_free(&tail->findings);
	kinds_free(&tail->kinds);
	vec_each(function, &tail->functions) {
		free(function->name);
		free(function->component);
	}
	vec_free(&tail->functions);
}
