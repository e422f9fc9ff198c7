#include "lib/analysis/hot/flames.h"

#include "lib/analysis/waits/waits.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/charge.h"

struct planting {
	struct flames *flames;
	const struct profile *profile;
	const struct waits *waits; /* may be NULL */
	bool by_line;
	int line;                /* of the frame that is about to be made, if by_line */
	struct flame **of_stack; /* by a stack's index */
	struct index *frames;
};

static struct flame *frame_under(struct planting *p, const struct flame *parent,
				 enum flame_kind kind, const char *name,
				 const struct component *component)
{
	CLEANUP(freep)
	char *key = mem_format("%zx %d %d %zx %s", parent ? parent->index : 0, kind, p->line,
			       component ? component->index : 0, name);
	void **slot = index_slot(&p->frames, key, strlen(key));

	if (!*slot) {
		struct flame *frame = NEW(struct flame);

		*frame = (struct flame){ p->flames->frames.n, parent, kind, name,
					 .component = component };
		*slot = *vec_add(&p->flames->frames) = frame;
	}
	return *slot;
}

static struct flame *component_frame(struct planting *p, const struct component *component)
{
	return frame_under(p, p->flames->frames.at[0], FLAME_COMPONENT, component->name, component);
}

static struct flame *function_frame(struct planting *p, struct flame *parent,
				    const struct function *function)
{
	bool again = parent->kind == FLAME_FUNCTION && parent->name == function->name;

	/* Frames without names cannot be told apart, so a row of them is one. */
	if (again && function == function->component->unknown)
		return parent;
	return frame_under(p, parent, FLAME_FUNCTION, function->name, function->component);
}

static struct flame *location_frame(struct planting *p, struct flame *parent,
				    const struct location *location)
{
	struct flame *frame =
		location->frames.n ? parent : function_frame(p, parent, location->function);

	for (size_t i = location->frames.n; i-- > 0;) {
		const struct frame *source = &location->frames.at[i];
		bool inlined = i + 1 < location->frames.n;
		bool named =
			!inlined && location->function != location->function->component->unknown;

		p->line = p->by_line ? source->line : 0;
		frame = frame_under(p, frame, FLAME_FUNCTION,
				    named ? location->function->name : source->function,
				    location->function->component);
		frame->inlined |= inlined;
		frame->source = frame->source ?: source;
	}
	p->line = 0;
	return frame;
}

static struct flame *stack_frame(struct planting *p, const struct stack *stack)
{
	VEC(const struct stack *) missing = { 0 };
	struct flame *frame = p->flames->frames.at[0];

	for (; stack && !p->of_stack[stack->index]; stack = stack->caller)
		*vec_add(&missing) = stack;
	if (stack)
		frame = p->of_stack[stack->index];
	else if (missing.n && missing.at[0]->reach == REACH_CUT)
		frame = frame_under(p, frame, FLAME_MARKER, FLAME_TRUNCATED, NULL);
	while (missing.n--)
		frame = p->of_stack[missing.at[missing.n]->index] =
			location_frame(p, frame, missing.at[missing.n]->location);
	vec_free(&missing);
	return frame;
}

static struct flame *call_frame(struct planting *p, const struct site *site)
{
	if (!site->edge)
		return component_frame(p, site->callee);

	struct flame *caller = component_frame(p, site->edge->caller);

	if (site->function)
		caller = location_frame(p, caller, site->location);
	return function_frame(p, caller, site->edge->function);
}

static struct flame *code_frame(struct planting *p, const struct charge *charge)
{
	if (stack_has_callers(charge->stack))
		return charge->placed ? stack_frame(p, charge->stack)
				      : function_frame(p, stack_frame(p, charge->stack->caller),
						       charge->function);
	if (!charge->stack)
		return call_frame(p, charge->call);

	struct flame *context = charge->call ? call_frame(p, charge->call)
					     : component_frame(p, charge->function->component);
	bool itself = context->kind == FLAME_FUNCTION && context->name == charge->function->name;

	return location_frame(p, itself ? p->flames->frames.at[context->parent->index] : context,
			      charge->stack->location);
}

static struct flame *kernel_frame(struct planting *p, struct flame *frame,
				  const struct stack *stack)
{
	VEC(const struct function *) functions = { 0 };

	for (; stack && stack_in_kernel(stack); stack = stack->caller)
		if (stack_function(stack) != stack_component(stack)->unknown)
			*vec_add(&functions) = stack_function(stack);
	while (functions.n--)
		frame = function_frame(p, frame, functions.at[functions.n]);
	vec_free(&functions);
	return frame;
}

static const char *marker_of(const struct profile *profile, const struct charge *charge)
{
	if (charge->state == BLOCKED)
		return profile->has_switches ? "[blocked]" : "[waiting]";
	if (charge->state == PREEMPTED)
		return "[preempted]";
	return charge->state == IN_KERNEL && charge->context ? COMPONENT_KERNEL : NULL;
}

static void add_charge(struct planting *p, const struct charge *charge)
{
	enum flame_side side = charge->state >= BLOCKED ? FLAME_OFF_CPU : FLAME_ON_CPU;
	const char *marker = marker_of(p->profile, charge);
	struct flame *frame = code_frame(p, charge);

	if (marker)
		frame = frame_under(p, frame, FLAME_MARKER, marker, NULL);
	frame = kernel_frame(p, frame, charge->kernel_stack);
	p->flames->of_charges[charge - p->profile->charges.at] = frame;
	frame->self_ns[side] += charge->ns;
	frame->idle_ns += p->waits ? charge->ns - waits_active_ns(p->waits, charge) : 0;
}

static void planting_release(struct planting *p)
{
	index_free(&p->frames, NULL);
	free(p->of_stack);
}

void flames_for_export(struct flames *flames, const struct profile *profile,
		       const struct waits *waits, bool by_line)
{
	CLEANUP(planting_release)
	struct planting p = { flames, profile, waits, by_line,
			      .of_stack = mem_zeroed(profile->stacks.n, sizeof(struct flame *)) };

	*flames = (struct flames){
		.of_charges = mem_zeroed(profile->charges.n, sizeof(const struct flame *)),
		.timed = profile->has_time || profile->has_calls,
		.sampled = profile->tally.of[PERF_MEANS_CLOCK].samples > 0 &&
			   (profile->has_time || !profile->has_calls),
		.has_stacks = profile->has_stacks,
		.has_switches = profile->has_switches,
	};
	frame_under(&p, NULL, FLAME_ROOT, "all", NULL);
	vec_each(charge, &profile->charges)
		if (charge->ns > 0 && charge->function->component != profile->shim)
			add_charge(&p, charge);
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

void flames_init(struct flames *flames, const struct profile *profile)
{
	flames_for_export(flames, profile, NULL, false);
}

void flames_release(struct flames *flames)
{
	profile_each(frame, &flames->frames)
		free(frame);
	vec_free(&flames->frames);
	free(flames->of_charges);
}
