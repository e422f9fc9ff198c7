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

/* A finding explains a request if it holds this much of its lost time, or alone makes it slow. */
#define EXPLAINING_SHARE (1.0 / 3)

#define SAMPLES_MIN 3 /* for a function to be listed */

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
	ledger->wall_ns = group->mean_ns;
	if (group->mean_queued_ns >= 1) {
		struct entry *queued = ledger_entry(ledger, NULL, QUEUED, NULL);

		queued->wait_kind = WAIT_CONDITION;
		queued->of[ledger->has_switches ? MEASURE_BLOCKED : MEASURE_CPU] =
			group->mean_queued_ns;
	}
}

static bool is_queueing(const struct finding *finding)
{
	return finding->component && !strcmp(finding->component, QUEUED);
}

static bool same(const char *a, const char *b)
{
	return a && b && !strcmp(a, b);
}

static bool is_about(const struct finding *finding, const struct site *site)
{
	if (!same(finding->component, site->callee->name))
		return false;
	return !finding->caller || (site->edge && same(finding->function, site->edge->symbol) &&
				    same(finding->caller, site->edge->caller->name));
}

/* A request's time of the kind that a finding names. NAN if that has no context of its own. */
static double time_of(const struct finding *finding, const struct requests *requests,
		      const struct kept_request *kept, bool has_switches)
{
	bool waits = finding->cause == CAUSE_LOCK_WAIT || finding->cause == CAUSE_IO_WAIT ||
		     finding->cause == CAUSE_SLEEP;
	double time_ns = NAN;

	if (is_queueing(finding))
		return kept->queued_ns;
	for (size_t i = 0; i < kept->parts; i++) {
		const struct request_part *part = &requests->parts.at[kept->first_part + i];

		if (finding->cause == CAUSE_CPU_CONTENTION)
			time_ns = or_zero(time_ns) + part->preempted_ns;
		else if (is_about(finding, part->site))
			time_ns = or_zero(time_ns) +
				  (waits && has_switches ? part->blocked_ns : part->running_ns);
	}
	return time_ns;
}

struct extent {
	double share; /* of the slow requests, that a finding explains; NAN if it is unknown */
	double preempted_ns; /* in its call and in those requests, for the mean slow one */
};

static double preempted_in(const struct finding *finding, const struct requests *requests,
			   const struct kept_request *kept)
{
	double time_ns = 0;

	for (size_t i = kept->first_part; i < kept->first_part + kept->parts; i++)
		if (is_about(finding, requests->parts.at[i].site))
			time_ns += requests->parts.at[i].preempted_ns;
	return time_ns;
}

static struct extent extent_of(const struct finding *finding, const struct tail *tail,
			       const struct requests *requests, bool has_switches)
{
	struct extent extent = { .share = NAN };
	double usual_ns = 0;

	vec_each(kept, &tail->typical.members)
		usual_ns += or_zero(time_of(finding, requests, kept, has_switches)) * kept->weight /
			    tail->typical.weight;
	vec_each(kept, &tail->slow.members) {
		double lost_ns = (double)kept->record.duration_ns - tail->typical.mean_ns;
		double needed_ns = fmin(EXPLAINING_SHARE * lost_ns,
					tail->threshold_ns - tail->typical.mean_ns);
		double time_ns = time_of(finding, requests, kept, has_switches);
		double share =
			time_ns - usual_ns >= needed_ns ? kept->weight / tail->slow.weight : 0;

		if (isnan(time_ns))
			continue;
		extent.share = or_zero(extent.share) + share;
		extent.preempted_ns += share * preempted_in(finding, requests, kept);
	}
	return extent;
}

/* A call that runs longer is preempted more, and would not be without its added work. */
static void credit_preemption(struct tail *tail, const struct requests *requests)
{
	struct finding *contention = NULL;

	vec_each(finding, &tail->findings)
		if (finding->cause == CAUSE_CPU_CONTENTION)
			contention = finding;
	vec_each(finding, &tail->findings) {
		if (!contention || finding->cause > CAUSE_PAGE_FAULTS)
			continue;

		double moved_ns = fmin(extent_of(finding, tail, requests, true).preempted_ns,
				       contention->wall_ns);

		finding->wall_ns += moved_ns;
		contention->wall_ns -= moved_ns;
	}
	findings_rank(&tail->findings);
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

		if (grown_ns >= SAMPLES_MIN * slow->sample_ns)
			*vec_add(&tail->functions) =
				(struct grown_function){ mem_string(entry->function),
							 mem_string(entry->component), grown_ns };
	}
	vec_sort(&tail->functions, more_grown);
}

static void compare(struct tail *tail, const struct requests *requests, const ledger_list *typical,
		    const ledger_list *slow)
{
	const struct diff_options options = { .min_effect = DIFF_MIN_EFFECT, .established = true };
	struct comparison comparison;

	diff_compare(typical, slow, &options, &comparison);
	tail->findings = comparison.findings;
	credit_preemption(tail, requests);
	list_functions(tail, typical->at[0], slow->at[0]);
	vec_each(finding, &tail->findings) {
		if (is_queueing(finding))
			finding->cause = CAUSE_QUEUEING;
		*vec_add(&tail->explained) =
			extent_of(finding, tail, requests, slow->at[0]->has_switches).share;
	}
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
	add_ledger(&typical, &tail->typical, profile);
	add_ledger(&slow, &tail->slow, profile);
	profile_select(profile, NULL);
	compare(tail, requests, &typical, &slow);
}

void tail_release(struct tail *tail)
{
	group_release(&tail->slow);
	group_release(&tail->typical);
	findings_free(&tail->findings);
	vec_free(&tail->explained);
	vec_each(function, &tail->functions) {
		free(function->name);
		free(function->component);
	}
	vec_free(&tail->functions);
}
