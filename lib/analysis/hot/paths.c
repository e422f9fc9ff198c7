#include "lib/analysis/hot/paths.h"

#include <fnmatch.h>

#include "lib/base/util.h"
#include "lib/symbols/demangle.h"
#include "lib/symbols/shorten.h"

static void add_function(spot_list *path, const struct function *function)
{
	bool named = function != function->component->unknown;

	*vec_add(path) =
		(struct spot){ named ? function->name : NULL, .component = function->component };
}

static void add_location(spot_list *path, const struct location *location)
{
	vec_each(frame, &location->frames)
		*vec_add(path) = (struct spot){ frame->function, location->function->component,
						frame->file, frame->line, location->interpreted };
	if (!location->frames.n)
		add_function(path, location->function);
	else if (location->function != location->function->component->unknown)
		path->at[path->n - 1].function = location->function->name;
}

/*
 * The function that a call entered goes by the name that was called: memcpy, and not its variant.
 * One that jumps on to another object, as OpenCL's loader does, gets back the frame that it left.
 */
static void add_frame(spot_list *path, const struct stack *frame, bool placed)
{
	const struct site *site = frame->caller ? frame->caller->location->site : NULL;

	if (placed)
		add_location(path, frame->location);
	else
		add_function(path, stack_function(frame));
	if (!site || !site->callee->installed || !stack_component(frame)->installed)
		return;
	if (site->callee != stack_component(frame))
		*vec_add(path) = (struct spot){ .component = site->callee };
	path->at[path->n - 1].function = site->edge->symbol;
}

void path_of_charge(const struct charge *charge, spot_list *path)
{
	const struct site *call = charge->stack ? charge->context : charge->call;
	const struct component *interpreter = NULL;

	path->n = 0;
	for (const struct stack *frame = charge->stack; frame; frame = frame->caller) {
		if (frame->caller && frame->caller->location->interpreted)
			interpreter = stack_component(frame->caller);
		if (frame->location->interpreted || stack_component(frame) != interpreter)
			add_frame(path, frame, frame != charge->stack || charge->placed);
	}
	if (stack_has_callers(charge->stack))
		return;
	if (!call || !call->edge) {
		if (!charge->stack)
			add_function(path, charge->function);
		return;
	}
	if (!charge->stack || charge->function != call->edge->function)
		add_function(path, call->edge->function);
	if (call->location)
		add_location(path, call->location);
	else
		add_function(path, call->edge->caller->unknown);
}

enum ownership {
	NOT_OWN,
	OWN_FUNCTION,
	OWN_LINE
};

/* An installed program is what the user came to profile, unlike the libraries that it uses. */
static enum ownership ownership_of(const struct spot *spot)
{
	const struct component *component = spot->component;

	if ((component->installed && !component->executable) || !spot->function ||
	    (spot->file && spot->file->of_the_system))
		return NOT_OWN;
	return spot->file && spot->line ? OWN_LINE : OWN_FUNCTION;
}

/* Generated code does not say whose it is, but the program that runs it is the runtime. */
static bool is_runtimes(const struct spot *native, const struct spot *interpreted)
{
	return native->component == interpreted->component ||
	       (native->component->executable &&
		!strcmp(interpreted->component->name, COMPONENT_JIT));
}

/* NULL without interpreted frames. A program that is all installed still has its innermost one. */
static const struct spot *own_interpreted_spot(const spot_list *path)
{
	const struct spot *innermost = NULL;

	vec_each(spot, path)
		if (!innermost && spot->interpreted && spot->file)
			innermost = spot;
	vec_each(spot, path) {
		if (!innermost)
			break;
		if (spot->interpreted
			    ? spot->file && !spot->file->of_the_system
			    : !is_runtimes(spot, innermost) && ownership_of(spot) == OWN_LINE)
			return spot;
	}
	return innermost;
}

const struct spot *path_own_spot(const spot_list *path)
{
	const struct spot *best = own_interpreted_spot(path);

	if (best)
		return best;
	vec_each(spot, path) {
		enum ownership ownership = ownership_of(spot);

		if (ownership == OWN_LINE &&
		    (!best || best->component == spot->component || best->component->installed))
			return spot;
		if (ownership && !best)
			best = spot;
	}
	return best;
}

bool function_is_named(const char *name, const char *wanted)
{
	if (!name || !strcmp(name, wanted))
		return name;

	CLEANUP(freep) char *brief = shorten_name(name);
	CLEANUP(freep) char *whole = demangle(name, DEMANGLE_SHORT);
	const char *last = strrchr(brief, ':') ?: strrchr(brief, '.');

	return !strcmp(brief, wanted) || !strcmp(whole, wanted) ||
	       (last && !strcmp(last + 1, wanted)) || !fnmatch(wanted, brief, 0);
}
