#include "lib/analysis/scaling/scaling.h"

#include "lib/analysis/sizes.h"
#include "lib/analysis/waits/model.h"

/* If this much of a component's time went to other functions, they cannot be compared singly. */
#define REARRANGED_SHARE 0.25
/* Calls whose number grew this much more than their time have been split, beyond any noise. */
#define SHORTER_FACTOR 1.2

void study_init(struct study *study, const struct profile *profile)
{
	study->profile = profile;
	study->history = history_new(profile);
	study->waits = waits_analyse(study->history, history_goal(study->history));
	study->phases = phases_analyse(study->history);
	study->allocator = allocator_measure(study->history, study->waits);
	conduct_measure(profile, &study->conduct);
	study->energy = energy_measure(profile);
}

void study_release(struct study *study)
{
	phases_free(study->phases);
	waits_free(study->waits);
	history_free(study->history);
}

static struct finding *add_at_site(finding_list *findings, enum cause cause,
				   const struct site *site)
{
	const struct edge *edge = site->edge;

	return findings_add(findings, cause, site->callee->name, edge ? edge->symbol : NULL,
			    edge ? edge->caller->name : NULL);
}

static struct finding *findings_add_wait(finding_list *findings, const struct wait_group *group)
{
	struct finding *finding = add_at_site(findings, group->cause, group->site);

	finding->wall_ns = group->wall_ns;
	finding->time_ns.after = group->blocked_ns;
	if (!group->site->edge && stack_has_callers(group->stack))
		path_of_charge(&(struct charge){ .stack = group->stack, .placed = true },
			       &finding->path);
	finding->reason = group->reason;
	if (group->blame.component)
		finding_blame(finding, group->blame.component->name, group->blame.function);
	return finding;
}

static struct finding *findings_add_activity(finding_list *findings, enum cause cause,
					     const struct activity *activity)
{
	struct finding *finding =
		findings_add(findings, cause, activity->component->name, activity->function,
			     activity->edge ? activity->edge->caller->name : NULL);

	finding->reason = activity->reason;
	return finding;
}

/* What is spread over many functions of a component is one phase, of the component. */
static void add_serial_phases(const struct study *study, finding_list *findings, double least_ns)
{
	const struct profile *profile = study->profile;
	CLEANUP(freep)
	double *rest_ns = mem_zeroed(profile->all_components.n + 1, sizeof(*rest_ns));

	vec_each(lone, &study->phases->activities)
		if (lone->time.serial_ns > least_ns && lone->activity->function)
			findings_add_activity(findings, CAUSE_SERIAL_PHASE, lone->activity)
				->wall_ns = lone->time.serial_ns;
		else
			rest_ns[lone->activity->component->index] += lone->time.serial_ns;
	profile_each(component, &profile->components)
		if (rest_ns[component->index] > least_ns)
			findings_add(findings, CAUSE_SERIAL_PHASE, component->name, NULL, NULL)
				->wall_ns = rest_ns[component->index];
}

static void add_phases(const struct study *study, finding_list *findings)
{
	double least_ns = EFFECT_MIN * recorded_ns(study->profile);

	add_serial_phases(study, findings, least_ns);
	vec_each(imbalance, &study->phases->imbalances) {
		if (imbalance->wall_ns <= least_ns)
			continue;

		struct finding *finding = add_at_site(findings, CAUSE_IMBALANCE, imbalance->wait);
		const struct wait_group *group = study->waits->sites[imbalance->wait->index].group;

		finding->wall_ns = imbalance->wall_ns;
		finding->reason = imbalance->work->reason ?: group ? group->reason : REASON_NONE;
		finding_blame(finding, imbalance->work->component->name, imbalance->work->function);
	}
}

/* The others are a serial phase or an imbalance, seen from the side that waits. */
static bool stands_alone(const struct wait_group *group)
{
	return !group->handoff && group->kind != WAIT_PREEMPTED;
}

static void explain(finding_list *findings, const struct conduct *fewer, const struct conduct *more)
{
	vec_each(finding, findings)
		finding_explain(finding, finding->reason, fewer, more);
}

void scaling_find(const struct study *study, finding_list *findings)
{
	add_phases(study, findings);
	profile_each(group, &study->waits->groups)
		if (stands_alone(group) &&
		    group->wall_ns > EFFECT_MIN * recorded_ns(study->profile))
			findings_add_wait(findings, group);
	explain(findings, NULL, &study->conduct);
	findings_rank(findings);
}

const struct wait_group *scaling_wait_of(const struct study *study, const struct finding *finding)
{
	profile_each(group, &study->waits->groups)
		if (stands_alone(group) && group->cause == finding->cause &&
		    group->wall_ns == finding->wall_ns &&
		    group->blocked_ns == finding->time_ns.after)
			return group;
	return NULL;
}

/* A component's growth, with what is needed only to find it. */
struct account {
	struct growth growth;
	double grown_ns;   /* of those of its activities that grew */
	double matched_ns; /* of before_ns, what the same activities still take */
	double weighed_ns; /* after_ns as wall time */
};

struct comparison_of_counts {
	const struct study *fewer, *more;
	struct index *before;     /* the activities and groups of `fewer`, by name */
	struct account *accounts; /* by the index of a component of `more` */
	finding_list *findings;
};

static void **slot_named(struct index **index, int kind, const struct edge *edge,
			 const struct component *component, const char *function)
{
	CLEANUP(freep)
	char *key = mem_format("%d/%s/%s/%s", kind, edge ? edge->caller->name : "", component->name,
			       function ? function : "");

	return index_slot(index, key, strlen(key));
}

static struct lone_activity **activity_before(struct index **index, const struct activity *activity)
{
	return (struct lone_activity **)slot_named(index, WAIT_KINDS, activity->edge,
						   activity->component, activity->function);
}

static struct wait_group **group_before(struct index **index, const struct wait_group *group)
{
	const struct site *site = group->site;
	CLEANUP(freep)
	char *call =
		mem_format("%s/%s", site_symbol(site), site->function ? site->function->name : "");

	return (struct wait_group **)slot_named(index, (int)group->kind, site->edge, site->callee,
						call);
}

static const struct tally *tally_of(const struct profile *profile, const struct activity *activity)
{
	const struct function *function =
		activity->function
			? profile_find_function(profile, activity->component, activity->function)
			: activity->component->unknown;

	return activity->edge ? activity->edge->figures.tally : function ? &function->tally : NULL;
}

static double instructions_factor(const struct tally *was, const struct tally *is)
{
	if (!was || !is || was->of[PERF_MEANS_INSTRUCTIONS].samples < RATIO_SAMPLES_MIN ||
	    is->of[PERF_MEANS_INSTRUCTIONS].samples < RATIO_SAMPLES_MIN)
		return NAN;
	return is->of[PERF_MEANS_INSTRUCTIONS].sum / was->of[PERF_MEANS_INSTRUCTIONS].sum;
}

/* How many times as much work it does: by instructions if they were counted, else by calls. */
static double work_factor(const struct comparison_of_counts *c, const struct activity *before,
			  const struct activity *after, struct shift time)
{
	double factor = instructions_factor(tally_of(c->fewer->profile, before),
					    tally_of(c->more->profile, after));

	if (!isnan(factor) || !before->edge || !after->edge)
		return factor;
	factor = after->edge->figures.count / before->edge->figures.count;
	/* Calls that have grown shorter share the work among them, and are no measure of it. */
	return factor > SHORTER_FACTOR * fmax(1, shift_ratio(time)) ? NAN : factor;
}

static void open_account(struct comparison_of_counts *c, const struct lone_activity *after)
{
	const struct lone_activity *before = *activity_before(&c->before, after->activity);
	struct account *account = &c->accounts[after->activity->component->index];
	double before_ns = before ? before->time.running_ns : 0;

	account->growth.component = after->activity->component;
	account->growth.after_ns += after->time.running_ns;
	account->weighed_ns += after->time.wall_ns;
	account->matched_ns += fmin(before_ns, after->time.running_ns);
	account->grown_ns += fmax(0, after->time.running_ns - before_ns);
}

/* Threads of its own often do a library's work under other names than one thread did. */
static bool is_rearranged(const struct account *account)
{
	double shrunk_ns = account->growth.before_ns - account->matched_ns;

	return fmin(shrunk_ns, account->grown_ns) > REARRANGED_SHARE * account->growth.before_ns;
}

static struct finding *add_growth(const struct comparison_of_counts *c, enum cause cause,
				  const struct activity *activity, struct shift time,
				  double weighed_ns)
{
	double grown_ns = shift_growth(time), wall_ns = grown_ns * weighed_ns / time.after;
	double noise_ns = Z_95 * sqrt((time.before + time.after) * NS_PER_MS); /* of samples */

	if (grown_ns <= fmax(MOVED_MIN * time.after, noise_ns) ||
	    wall_ns <= EFFECT_MIN * recorded_ns(c->more->profile))
		return NULL;
	if (!activity->edge && activity->component->executable)
		cause = CAUSE_OWN_CODE;

	struct finding *finding = findings_add_activity(c->findings, cause, activity);

	finding->wall_ns = wall_ns;
	finding->time_ns = time;
	return finding;
}

static void compare_work(struct comparison_of_counts *c, const struct lone_activity *after)
{
	const struct activity *activity = after->activity;
	const struct lone_activity *before = *activity_before(&c->before, activity);
	struct account *account = &c->accounts[activity->component->index];
	struct shift time = { before ? before->time.running_ns : 0, after->time.running_ns };
	double grown_ns = shift_growth(time);
	double more_ns =
		before ? time.before * (work_factor(c, before->activity, activity, time) - 1)
		: activity->edge ? grown_ns
				 : NAN;

	if (is_rearranged(account))
		return;
	if (isfinite(more_ns)) {
		more_ns = fmin(fmax(more_ns, fmin(grown_ns, 0)), fmax(grown_ns, 0));
		account->growth.more_work_ns = or_zero(account->growth.more_work_ns) + more_ns;
		account->growth.slower_work_ns =
			or_zero(account->growth.slower_work_ns) + grown_ns - more_ns;
	}

	struct finding *finding =
		add_growth(c, 2 * more_ns > grown_ns ? CAUSE_MORE_CALLS : CAUSE_SLOWER_CALLS,
			   activity, time, after->time.wall_ns);

	if (finding && activity->edge && isfinite(more_ns))
		finding->calls = (struct shift){ before ? before->activity->edge->figures.count : 0,
						 activity->edge->figures.count };
}

static void close_account(const struct comparison_of_counts *c, struct account *account)
{
	struct growth *growth = &account->growth;
	struct shift time = { growth->before_ns, growth->after_ns };

	if (time.after > 0)
		growth->wall_ns += shift_growth(time) * account->weighed_ns / time.after;
	if (!is_rearranged(account))
		return;

	const struct component *was =
		profile_find_component(c->fewer->profile, growth->component->name);
	double factor = was ? instructions_factor(&was->tally, &growth->component->tally) : NAN;

	growth->more_work_ns = time.before * (factor - 1);
	growth->slower_work_ns = shift_growth(time) - growth->more_work_ns;
	add_growth(c,
		   growth->more_work_ns > growth->slower_work_ns ? CAUSE_MORE_CALLS
								 : CAUSE_SLOWER_CALLS,
		   &(struct activity){ .component = growth->component }, time, account->weighed_ns);
}

static void compare_waits(struct comparison_of_counts *c, const struct wait_group *after)
{
	const struct wait_group *before = *group_before(&c->before, after);
	const struct site *site = after->site;
	const struct component *waiter = site->edge ? site->edge->caller : site->callee;
	struct growth *growth = &c->accounts[waiter->index].growth;
	double wall_ns = after->wall_ns - (before ? before->wall_ns : 0);
	double before_ns = before ? before->blocked_ns : 0;

	if (!stands_alone(after) || after->wall_ns <= 0)
		return;
	growth->component = waiter;
	growth->waiting_ns += after->blocked_ns - before_ns;
	growth->wall_ns += wall_ns;
	/* A wait that is as long as it was does not scale either. */
	if (after->wall_ns > EFFECT_MIN * recorded_ns(c->more->profile))
		findings_add_wait(c->findings, after)->time_ns.before = before_ns;
}

static int costlier_growth(const void *a, const void *b)
{
	return COMPARE(((const struct growth *)b)->wall_ns, ((const struct growth *)a)->wall_ns);
}

void scaling_compare(const struct study *fewer, const struct study *more, growth_list *components,
		     finding_list *findings)
{
	size_t count = more->profile->all_components.n;
	CLEANUP(freep) struct account *accounts = mem_zeroed(count + 1, sizeof(*accounts));
	struct comparison_of_counts c = { fewer, more, NULL, accounts, findings };

	for (size_t i = 0; i < count; i++)
		accounts[i].growth.more_work_ns = accounts[i].growth.slower_work_ns = NAN;
	vec_each(lone, &fewer->phases->activities) {
		const struct component *same =
			profile_find_component(more->profile, lone->activity->component->name);

		*activity_before(&c.before, lone->activity) = lone;
		if (same)
			accounts[same->index].growth.before_ns += lone->time.running_ns;
	}
	profile_each(group, &fewer->waits->groups)
		*group_before(&c.before, group) = group;
	vec_each(lone, &more->phases->activities)
		open_account(&c, lone);
	vec_each(lone, &more->phases->activities)
		compare_work(&c, lone);
	profile_each(group, &more->waits->groups)
		compare_waits(&c, group);
	for (struct account *account = accounts; account < accounts + count; account++)
		if (account->growth.component && account->growth.component != more->profile->shim) {
			close_account(&c, account);
			*vec_add(components) = account->growth;
		}
	add_phases(more, findings);
	explain(findings, &fewer->conduct, &more->conduct);
	vec_sort(components, costlier_growth);
	findings_rank(findings);
	index_free(&c.before, NULL);
}
