#include "lib/analysis/hot/flames.h"

#include "lib/base/hashmap.h"

/* Samples as they were taken: a site's calling function is not known until the profile is done. */
struct trail {
	const struct trail *caller; /* NULL for an outermost frame */
	const struct site *site;    /* of a sample without a stack */
	const struct function *function;
	bool stacked;
	double weight;
	series when;
	struct flame *frame;
};

/* When threads were in one context. */
struct stay {
	series on_cpu, blocked, preempted;
};

static void on_run(void *context, const struct run *run)
{
	slicer_run(&((struct flames *)context)->slicer, run);
}

static void on_epoch(void *context, int64_t start_ns, int64_t end_ns)
{
	slicer_epoch(&((struct flames *)context)->slicer, start_ns, end_ns);
}

static struct trail *trail_like(struct flames *flames, struct trail wanted)
{
	const uintptr_t key[] = { (uintptr_t)wanted.caller, (uintptr_t)wanted.site,
				  (uintptr_t)wanted.function, wanted.stacked };
	void **slot = index_slot(&flames->trail_index, key, sizeof(key));

	if (!*slot) {
		struct trail *trail = NEW(struct trail);

		*trail = wanted;
		*slot = *vec_add(&flames->trails) = trail;
	}
	return *slot;
}

static void on_sample(void *context, const struct joined_sample *sample)
{
	struct flames *flames = context;
	struct trail *trail = NULL;
	bool stacked = sample->depth > 1;

	/* A context's kernel time comes from the merge, with or without samples of the kernel. */
	if (sample->weight == 0 || (sample->kernel && sample->site) || !sample->depth)
		return;
	for (size_t i = sample->depth; i-- > 0;)
		trail = trail_like(flames, (struct trail){ .caller = trail,
							   .site = stacked ? NULL : sample->site,
							   .function = sample->stack[i],
							   .stacked = stacked });
	trail->weight += sample->weight;
	series_add_at(&trail->when, &flames->slicer, sample->time_ns, sample->weight);
}

static struct stay *stay_at(struct flames *flames, const struct site *site)
{
	while (flames->stays.n <= site->index)
		vec_add(&flames->stays);
	return &flames->stays.at[site->index];
}

static void on_calls(void *context, const struct thread *thread, const struct site *site,
		     const struct record_calls *row)
{
	struct flames *flames = context;

	(void)thread;
	series_add_row(&stay_at(flames, site)->on_cpu, &flames->slicer, (double)row->context_ns,
		       (double)row->context_ns + (double)row->estimated_ns);
}

static void on_off_cpu(void *context, const struct thread *thread, const struct site *site,
		       const struct record_off_cpu *row)
{
	struct flames *flames = context;
	struct stay *stay = stay_at(flames, site);
	double off_ns = (double)row->blocked_ns + (double)row->preempted_ns;

	(void)thread;
	series_add_row(&stay->on_cpu, &flames->slicer, off_ns, -off_ns);
	series_add_row(&stay->blocked, &flames->slicer, off_ns, (double)row->blocked_ns);
	series_add_row(&stay->preempted, &flames->slicer, off_ns, (double)row->preempted_ns);
}

struct observer flames_observer(struct flames *flames)
{
	return (struct observer){ .context = flames,
				  .wants_stacks = true,
				  .knows_parts = true,
				  .run = on_run,
				  .epoch = on_epoch,
				  .sample = on_sample,
				  .calls = on_calls,
				  .off_cpu = on_off_cpu };
}

static struct flame *frame_under(struct flames *flames, const struct flame *parent,
				 enum flame_kind kind, const char *name,
				 const struct component *component)
{
	char *key = mem_format("%p %d %p %s", (void *)parent, kind, (void *)component, name);
	void **slot = index_slot(&flames->frame_index, key, strlen(key));

	free(key);
	if (!*slot) {
		struct flame *frame = NEW(struct flame);

		*frame = (struct flame){ flames->frames.n, parent, kind, name,
					 .component = component };
		*slot = *vec_add(&flames->frames) = frame;
	}
	return *slot;
}

static struct flame *component_frame(struct flames *flames, const struct component *component)
{
	return frame_under(flames, flames->frames.at[0], FLAME_COMPONENT, component->name,
			   component);
}

static struct flame *function_frame(struct flames *flames, const struct flame *parent,
				    const struct function *function)
{
	return frame_under(flames, parent, FLAME_FUNCTION, function->name, function->component);
}

static struct flame *context_frame(struct flames *flames, const struct site *site)
{
	if (!site->edge)
		return component_frame(flames, site->callee);

	struct flame *caller = component_frame(flames, site->edge->caller);

	if (site->function && site->function != site->function->component->unknown)
		caller = function_frame(flames, caller, site->function);
	return frame_under(flames, caller, FLAME_FUNCTION, site->edge->symbol, site->callee);
}

static struct flame *trail_frame(struct flames *flames, const struct trail *trail)
{
	const struct function *function = trail->function;

	if (trail->stacked)
		return function_frame(flames,
				      trail->caller ? trail->caller->frame : flames->frames.at[0],
				      function);

	struct flame *context = trail->site ? context_frame(flames, trail->site)
					    : component_frame(flames, function->component);
	bool itself = context->component == function->component &&
		      context->kind == FLAME_FUNCTION && !strcmp(context->name, function->name);

	return itself ? context : function_frame(flames, context, function);
}

/* `shape` tells only when the time was spent. */
static void charge(struct flame *frame, enum flame_side side, double time_ns, const series *shape)
{
	double sum = series_sum(shape);

	frame->self_ns[side] += time_ns;
	if (sum > 0)
		series_merge(&frame->when[side], shape, time_ns / sum);
}

static void charge_site(struct flames *flames, const struct site *site, const char *marker,
			enum flame_side side, double time_ns, const series *shape)
{
	if (!(time_ns > 0))
		return;

	struct flame *frame = context_frame(flames, site);

	if (marker)
		frame = frame_under(flames, frame, FLAME_MARKER, marker, NULL);
	charge(frame, side, time_ns, shape);
}

static void add_site(struct flames *flames, const struct profile *profile, const struct site *site)
{
	const struct call_figures *sum = &site->figures;
	const struct stay *stay = stay_at(flames, site);
	double off_ns = or_zero(sum->blocked_ns) + or_zero(sum->preempted_ns);

	if (!profile->has_switches && site->edge && site->edge->wait_kind)
		charge_site(flames, site, "[waiting]", FLAME_OFF_CPU, sum->context_ns,
			    &stay->on_cpu);
	else if (flames->sampled)
		charge_site(flames, site, COMPONENT_KERNEL, FLAME_ON_CPU, sum->kernel_ns,
			    &stay->on_cpu);
	else
		charge_site(flames, site, NULL, FLAME_ON_CPU, sum->self_ns - off_ns, &stay->on_cpu);
	charge_site(flames, site, "[blocked]", FLAME_OFF_CPU, sum->blocked_ns, &stay->blocked);
	charge_site(flames, site, "[preempted]", FLAME_OFF_CPU, sum->preempted_ns,
		    &stay->preempted);
}

static void add_samples(struct flames *flames, const struct profile *profile)
{
	double factor =
		(profile->has_time ? profile->ns_per_weight : 1) / (double)profile->selected_runs;

	profile_each(trail, &flames->trails) {
		if (trail->function->component == profile->shim)
			continue;
		trail->frame = trail_frame(flames, trail);
		charge(trail->frame, FLAME_ON_CPU, trail->weight * factor, &trail->when);
	}
}

void flames_finish(struct flames *flames, const struct profile *profile)
{
	flames->timed = profile->has_time || profile->has_calls;
	flames->has_stacks = profile->has_stacks;
	flames->has_switches = profile->has_switches;
	flames->sampled = flames->trails.n && (profile->has_time || !profile->has_calls);
	frame_under(flames, NULL, FLAME_ROOT, "all", NULL);
	if (flames->sampled)
		add_samples(flames, profile);
	profile_each(site, &profile->sites)
		if (site->callee != profile->shim)
			add_site(flames, profile, site);
	for (size_t i = flames->frames.n; i-- > 0;) {
		struct flame *frame = flames->frames.at[i];

		for (int side = 0; side < FLAME_SIDES; side++) {
			frame->total_ns[side] += frame->self_ns[side];
			if (frame->parent)
				flames->frames.at[frame->parent->index]->total_ns[side] +=
					frame->total_ns[side];
		}
	}
}

void flames_release(struct flames *flames)
{
	profile_each(trail, &flames->trails)
		vec_free(&trail->when);
	profile_each(frame, &flames->frames)
		for (int side = 0; side < FLAME_SIDES; side++)
			vec_free(&frame->when[side]);
	vec_each(stay, &flames->stays) {
		vec_free(&stay->on_cpu);
		vec_free(&stay->blocked);
		vec_free(&stay->preempted);
	}
	index_free(&flames->trail_index, free);
	index_free(&flames->frame_index, free);
	vec_free(&flames->trails);
	vec_free(&flames->frames);
	vec_free(&flames->stays);
}
