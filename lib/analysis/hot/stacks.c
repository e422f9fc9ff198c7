#include "lib/analysis/hot/stacks.h"

#include "lib/base/hashmap.h"

struct inclusive {
	double weight;
	size_t last_sample; /* so that recursion counts once */
};

static void add_inclusive(struct stacks *stacks, const struct function *function, double weight)
{
	while (stacks->inclusive.n <= function->index)
		vec_add(&stacks->inclusive);

	struct inclusive *sum = &stacks->inclusive.at[function->index];

	if (sum->last_sample != stacks->samples)
		sum->weight += weight;
	sum->last_sample = stacks->samples;
}

static struct stack_node *node_under(struct stacks *stacks, const struct stack_node *caller,
				     const struct function *function)
{
	void **slot = index_pair_slot(&stacks->index, caller, function);

	if (!*slot) {
		struct stack_node *node = NEW(struct stack_node);

		node->function = function;
		node->caller = caller;
		*slot = *vec_add(&stacks->nodes) = node;
	}
	return *slot;
}

static void add_sample(void *context, const struct joined_sample *sample)
{
	struct stacks *stacks = context;
	struct stack_node *node = NULL;

	if (sample->weight == 0)
		return;
	stacks->samples++;
	stacks->weight += sample->weight;
	for (size_t i = sample->depth; i-- > 0;) {
		node = node_under(stacks, node, sample->stack[i]);
		node->total += sample->weight;
		node->self += i ? 0 : sample->weight;
		add_inclusive(stacks, sample->stack[i], sample->weight);
	}
}

struct observer stacks_observer(struct stacks *stacks)
{
	return (struct observer){ .context = stacks, .wants_stacks = true, .sample = add_sample };
}

double stacks_inclusive_share(const struct stacks *stacks, const struct function *function)
{
	if (function->index >= stacks->inclusive.n)
		return 0;
	return stacks->inclusive.at[function->index].weight / stacks->weight;
}

void stacks_release(struct stacks *stacks)
{
	index_free(&stacks->index, free);
	vec_free(&stacks->nodes);
	vec_free(&stacks->inclusive);
}
