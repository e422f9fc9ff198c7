#include "lib/analysis/hot/versus.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

/* Two times closer than this share are taken as a tie. */
#define TIE 0.05

static void add_row(struct versus *versus, const struct component *component,
		    const struct tally *tally, struct estimate sampled)
{
	double expected_ns = component->exact_ns - or_zero(component->off_cpu_ns) -
			     or_zero(component->kernel_ns) + or_zero(component->indirect_ns);

	*vec_add(&versus->rows) = (struct versus_row){
		.component = component,
		.tally = tally,
		.sampled_ns = sampled.value,
		.error_ns = sampled.error,
		.unexplained_ns = sampled.value - expected_ns,
	};
	versus->sampled_ns += sampled.value;
}

/* perf names a file as it is on disk, and a recording as it was loaded. NULL for the kernel. */
static struct component *counterpart(struct profile *profile, struct index *files,
				     const struct component *theirs)
{
	struct component *ours = index_find(files, theirs->name, strlen(theirs->name));

	if (!strcmp(theirs->name, COMPONENT_KERNEL))
		return NULL;
	if (!strcmp(theirs->name, COMPONENT_VDSO))
		ours = profile_find_libc(profile);
	return ours ? ours : profile_component(profile, theirs->name);
}

/* The other's samples for each of our components, by index. */
static void gather(struct versus *versus, struct profile *profile, const struct profile *other)
{
	struct index *files = NULL;

	profile_each(component, &profile->components)
		if (component->file)
			*index_slot(&files, component->file, strlen(component->file)) = component;
	profile_each(theirs, &other->components)
		counterpart(profile, files, theirs);
	versus->merged = mem_zeroed(profile->all_components.n, sizeof(*versus->merged));
	profile_each(theirs, &other->components) {
		const struct component *ours = counterpart(profile, files, theirs);

		if (ours)
			tally_merge(&versus->merged[ours->index], &theirs->tally);
	}
	index_free(&files, NULL);
}

static double user_time(const struct profile *profile)
{
	double user_ns = 0;

	profile_each(component, &profile->components)
		user_ns += component->self_ns - or_zero(component->kernel_ns) -
			   (profile->has_switches ? component->off_cpu_ns : component->waiting_ns);
	return user_ns;
}

static void add_other_row(struct versus *versus, const struct component *component, double scale)
{
	const struct tally *tally = &versus->merged[component->index];
	const struct counter_sum *all = &versus->sampler->tally.of[PERF_MEANS_CLOCK];
	struct estimate sampled = tally_sum(tally, PERF_MEANS_CLOCK);

	if (sampled.value == 0)
		sampled.error = 3 * all->sum / all->samples;
	add_row(versus, component, tally,
		(struct estimate){ round(sampled.value * scale), round(sampled.error * scale) });
}

static void compare_with_other(struct versus *versus, struct profile *profile,
			       const struct profile *other)
{
	CLEANUP(freep) bool *listed = NULL;
	double weight = 0, scale = 1;

	gather(versus, profile, other);
	listed = mem_zeroed(profile->all_components.n, sizeof(*listed));
	profile_each(component, &profile->all_components)
		weight += versus->merged[component->index].of[PERF_MEANS_CLOCK].sum;
	versus->rescaled = !other->has_time;
	if (versus->rescaled && weight > 0)
		scale = user_time(profile) / weight;

	const struct component *kernel = profile_find_component(other, COMPONENT_KERNEL);

	versus->kernel_ns = kernel ? scale * kernel->tally.of[PERF_MEANS_CLOCK].sum : NAN;
	profile_each(component, &profile->components) {
		add_other_row(versus, component, scale);
		listed[component->index] = true;
	}
	profile_each(component, &profile->all_components)
		if (!listed[component->index] && component != profile->shim &&
		    versus->merged[component->index].of[PERF_MEANS_CLOCK].samples > 0)
			add_other_row(versus, component, scale);
}

void versus_init(struct versus *versus, struct profile *profile, const struct profile *other)
{
	*versus = (struct versus){ .sampler = other ? other : profile,
				   .kernel_ns = profile_fact(profile, FACT_KERNEL_SAMPLES)
							? profile->kernel_sampled_ns
							: NAN };
	if (other) {
		compare_with_other(versus, profile, other);
		return;
	}
	profile_each(component, &profile->components)
		add_row(versus, component, &component->tally,
			(struct estimate){ component->sampled_ns, component->sampling_error_ns });
}

void versus_release(struct versus *versus)
{
	vec_free(&versus->rows);
	free(versus->merged);
}

size_t versus_sampled_rank(const struct versus *versus, const struct versus_row *row)
{
	size_t rank = 1 + (versus->kernel_ns > row->sampled_ns);

	vec_each(other, &versus->rows)
		rank += other->sampled_ns > row->sampled_ns;
	return rank;
}

const struct versus_row *versus_overtaker(const struct versus *versus, const struct versus_row *row)
{
	const struct versus_row *found = NULL;

	vec_each(other, &versus->rows) {
		double lead_ns = other->sampled_ns - row->sampled_ns;

		if (other->component->self_ns < (1 - TIE) * row->component->self_ns &&
		    lead_ns > hypot(row->error_ns, other->error_ns) &&
		    (!found || other->sampled_ns > found->sampled_ns))
			found = other;
	}
	return found;
}

/* The error falls with the square root of the number of runs. */
double versus_runs_needed(const struct versus *versus, const struct versus_row *row, double share)
{
	double ratio = row->error_ns / (share * row->sampled_ns);

	return ceil(ratio * ratio * (double)versus->sampler->selected_runs);
}
