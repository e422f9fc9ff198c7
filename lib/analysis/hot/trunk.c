#include "lib/analysis/hot/trunk.h"

#include "lib/analysis/hot/paths.h"
#include "lib/symbols/symbols.h"

/* A function's time with all that it calls. */
struct bough {
	double ns;
	const struct twig *last; /* so that recursion counts once */
};

typedef VEC(struct bough) bough_list; /* by a function's index */

static struct bough *bough_of(bough_list *boughs, const struct stack *frame)
{
	size_t index = stack_function(frame)->index;

	while (boughs->n <= index)
		vec_add(boughs);
	return &boughs->at[index];
}

static bool function_is_telling(const struct function *function)
{
	struct spot spot = { function->name, .component = function->component, function->file };

	return function != function->component->unknown && !symbols_is_nameless(function->name) &&
	       path_own_spot(&(spot_list){ &spot, 1, 1 });
}

/* Of the functions that pass half the time, an outer one has at least what an inner one has. */
struct trunk trunk_find(const twig_list *twigs, double least_ns)
{
	bough_list boughs = { 0 };
	struct trunk trunk = { 0 };

	vec_each(twig, twigs) {
		for (const struct stack *at = twig->stack; at; at = at->caller) {
			struct bough *bough = bough_of(&boughs, at);

			bough->ns += bough->last == twig ? 0 : twig->ns;
			bough->last = twig;
		}
	}
	vec_each(twig, twigs) {
		const struct stack *at = twig->stack;

		while (at && (bough_of(&boughs, at)->ns <= least_ns ||
			      !function_is_telling(stack_function(at))))
			at = at->caller;
		if (at && (!trunk.function || bough_of(&boughs, at)->ns < trunk.ns))
			trunk = (struct trunk){ stack_function(at), bough_of(&boughs, at)->ns };
	}
	vec_free(&boughs);
	return trunk;
}
