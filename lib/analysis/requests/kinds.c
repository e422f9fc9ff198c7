#include "lib/analysis/requests/kinds.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

/* One function that a request, or a kind, was sampled in. */
struct hit {
	const struct function *function;
	double samples;
};

struct code {
	VEC(struct hit) hits;
	double samples;
};

/* A slow request, as far as it is understood. */
struct patient {
	const struct kept_request *kept;
	struct code code;
	double period_ns; /* of its samples */
	double running_ns;
	enum delay delay;
	const struct site *site;
	bool calls_more; /* at that site */
};

/* The figures of one call, or of one component's own code, whatever the site. */
struct context {
	double usual[DELAYS], usual_calls; /* in the mean typical request */
	double own[DELAYS], calls;         /* in the request at hand */
};

/* A kind that is known by the code that its requests ran. */
struct family {
	struct kind *kind;
	struct code code;
};

struct sorting {
	const struct requests *requests;
	double threshold_ns;
	double usual[DELAYS];
	double preemption; /* time runnable for each unit of time running, over all requests */
	struct index *contexts, *by_context;
	VEC(struct family) families;
	kind_list kinds;
};

static double hits_in(const struct code *code, const struct function *function)
{
	vec_each(hit, &code->hits)
		if (hit->function == function)
			return hit->samples;
	return 0;
}

static void add_hits(struct code *code, const struct function *function, double samples)
{
	code->samples += samples;
	vec_each(hit, &code->hits) {
		if (hit->function == function) {
			hit->samples += samples;
			return;
		}
	}
	*vec_add(&code->hits) = (struct hit){ function, samples };
}

/* Whether most samples of `code` lie in functions that `other` has more than `beyond` in. */
static bool lies_in(const struct code *code, const struct code *other, double beyond)
{
	double shared = 0;

	vec_each(hit, &code->hits)
		shared += hits_in(other, hit->function) > beyond ? hit->samples : 0;
	return 2 * shared > code->samples;
}

static void add_samples(struct patient *patients, const struct group *slow,
			const struct profile *profile)
{
	each_interval(interval, run, profile) vec_each(sample, &interval->samples)
	{
		const struct window *window =
			sample->main ? group_window_at(slow, sample->thread, sample->time_ns)
				     : NULL;

		if (!window || stack_component(sample->stack) == profile->shim)
			continue;
		add_hits(&patients[window->member].code, stack_function(sample->stack),
			 sample->periods.samples);
		patients[window->member].period_ns =
			profile->ns_per_weight * sample_weight(sample) / sample->periods.samples;
	}
}

static const void *key_of(const struct site *site)
{
	return site->edge ?: (const void *)site->callee;
}

static struct context *context_of(struct sorting *sorting, const struct site *site)
{
	void **slot = index_pair_slot(&sorting->contexts, key_of(site), sorting);

	return *slot = *slot ?: NEW(struct context);
}

static void add_part(double times[DELAYS], const struct request_part *part, double weight)
{
	times[DELAY_RUNNING] += weight * part->running_ns;
	times[DELAY_BLOCKED] += weight * part->blocked_ns;
	times[DELAY_PREEMPTED] += weight * part->preempted_ns;
}

#define each_part(part, requests, kept)                                                     \
	for (const struct request_part *(part) = (requests)->parts.at + (kept)->first_part; \
	     (part) < (requests)->parts.at + (kept)->first_part + (kept)->parts; (part)++)

static void learn_the_usual(struct sorting *sorting, const struct group *typical)
{
	double all[DELAYS] = { 0 };

	sorting->usual[DELAY_QUEUED] = typical->mean_queued_ns;
	vec_each(kept, &typical->members)
		each_part(part, sorting->requests, kept)
		{
			struct context *context = context_of(sorting, part->site);
			double share = kept->weight / typical->weight;

			add_part(sorting->usual, part, share);
			add_part(context->usual, part, share);
			context->usual_calls += share * part->calls;
		}
	vec_each(kept, &sorting->requests->kept)
		each_part(part, sorting->requests, kept) add_part(all, part, kept->weight);
	if (all[DELAY_RUNNING] > 0)
		sorting->preemption = all[DELAY_PREEMPTED] / all[DELAY_RUNNING];
}

/*
 * Whatever runs longer is preempted more, so on a busy machine preemption is most of every long
 * request. It is the cause only of one that would not be slow without it, or whose own delay is
 * both too short for samples to show and less than the preemption that it does not account for.
 */
static bool is_victim(const struct sorting *sorting, const struct patient *patient,
		      const double lost[DELAYS], enum delay own)
{
	double drawn_ns = sorting->preemption * fmax(0, lost[DELAY_RUNNING]);

	if (lost[DELAY_PREEMPTED] <= lost[own])
		return false;
	if ((double)patient->kept->record.duration_ns - lost[DELAY_PREEMPTED] <
	    sorting->threshold_ns)
		return true;
	return patient->code.samples < KIND_SAMPLES_MIN &&
	       lost[DELAY_PREEMPTED] - drawn_ns > lost[own] + drawn_ns;
}

static void find_delay(const struct sorting *sorting, struct patient *patient)
{
	double lost[DELAYS] = { [DELAY_QUEUED] = patient->kept->queued_ns };

	each_part(part, sorting->requests, patient->kept) add_part(lost, part, 1);
	patient->running_ns = lost[DELAY_RUNNING];
	for (enum delay delay = 0; delay < DELAYS; delay++) {
		lost[delay] -= sorting->usual[delay];
		if (delay != DELAY_PREEMPTED && lost[delay] > lost[patient->delay])
			patient->delay = delay;
	}
	if (is_victim(sorting, patient, lost, patient->delay))
		patient->delay = DELAY_PREEMPTED;
}

static void find_site(struct sorting *sorting, struct patient *patient)
{
	double most_ns = -INFINITY;

	each_part(part, sorting->requests, patient->kept)
	{
		struct context *context = context_of(sorting, part->site);

		add_part(context->own, part, 1);
		context->calls += part->calls;
	}
	each_part(part, sorting->requests, patient->kept)
	{
		struct context *context = context_of(sorting, part->site);
		double lost_ns = context->own[patient->delay] - context->usual[patient->delay];

		if (lost_ns > most_ns) {
			most_ns = lost_ns;
			patient->site = part->site;
			patient->calls_more = context->calls > ceil(context->usual_calls);
		}
		memset(context->own, 0, sizeof(context->own));
		context->calls = 0;
	}
}

static struct kind *add_kind(struct sorting *sorting, const struct patient *patient)
{
	struct kind *kind = *vec_add(&sorting->kinds) = NEW(struct kind);

	kind->delay = patient->delay;
	kind->site = patient->site;
	return kind;
}

/* A sample or two strike a short request by luck, and any code may be a corner of a family's. */
static bool is_akin(const struct patient *patient, const struct family *family)
{
	return lies_in(&patient->code, &family->code, 0) &&
	       (patient->code.samples >= KIND_SAMPLES_MIN ||
		(patient->running_ns >= patient->period_ns &&
		 lies_in(&family->code, &patient->code, 0)));
}

/* NULL unless its samples tell. They show its code once most of them fall where others did. */
static struct kind *kind_by_code(struct sorting *sorting, const struct patient *patient)
{
	struct family *found = NULL;

	if (patient->delay != DELAY_RUNNING || patient->calls_more)
		return NULL;
	vec_each(family, &sorting->families)
		if (!found && is_akin(patient, family))
			found = family;
	if (!found) {
		if (patient->code.samples < KIND_SAMPLES_MIN ||
		    !lies_in(&patient->code, &patient->code, 1))
			return NULL;
		found = vec_add(&sorting->families);
		found->kind = add_kind(sorting, patient);
	}
	vec_each(hit, &patient->code.hits)
		add_hits(&found->code, hit->function, hit->samples);
	return found->kind;
}

/* Preemption strikes whatever runs, so its place tells nothing apart. */
static struct kind *kind_by_context(struct sorting *sorting, const struct patient *patient)
{
	bool placed = patient->site && patient->delay != DELAY_PREEMPTED;
	const uintptr_t key[] = { patient->delay, placed ? (uintptr_t)key_of(patient->site) : 0 };
	void **slot = index_slot(&sorting->by_context, key, sizeof(key));

	return *slot = *slot ?: add_kind(sorting, patient);
}

static int better_sampled(const void *first, const void *second)
{
	const struct patient *a = first, *b = second;

	return COMPARE(b->code.samples, a->code.samples) ?: COMPARE(a->kept, b->kept);
}

static int lost_more(const void *a, const void *b)
{
	return COMPARE((*(struct kind *const *)b)->lost_ns, (*(struct kind *const *)a)->lost_ns);
}

kind_list kinds_find(const struct profile *profile, const struct requests *requests,
		     const struct group *typical, const struct group *slow, double threshold_ns)
{
	struct sorting sorting = { .requests = requests, .threshold_ns = threshold_ns };
	size_t count = slow->members.n;
	CLEANUP(freep) struct patient *patients = mem_zeroed(count, sizeof(*patients));

	for (size_t i = 0; i < count; i++)
		patients[i].kept = &slow->members.at[i];
	add_samples(patients, slow, profile);
	qsort(patients, count, sizeof(*patients), better_sampled);
	learn_the_usual(&sorting, typical);
	for (struct patient *patient = patients; patient < patients + count; patient++) {
		find_delay(&sorting, patient);
		if (patient->delay != DELAY_QUEUED)
			find_site(&sorting, patient);

		struct kind *kind =
			kind_by_code(&sorting, patient) ?: kind_by_context(&sorting, patient);

		*vec_add(&kind->group.members) = *patient->kept;
		vec_free(&patient->code.hits);
	}
	profile_each(kind, &sorting.kinds) {
		group_complete(&kind->group, requests);
		kind->lost_ns = kind->group.weight * (kind->group.mean_ns - typical->mean_ns);
	}
	vec_each(family, &sorting.families)
		vec_free(&family->code.hits);
	vec_free(&sorting.families);
	index_free(&sorting.contexts, free);
	index_free(&sorting.by_context, NULL);
	vec_sort(&sorting.kinds, lost_more);
	return sorting.kinds;
}

void kinds_free(kind_list *kinds)
{
	profile_each(kind, kinds) {
		group_release(&kind->group);
		free(kind);
	}
	vec_free(kinds);
}
