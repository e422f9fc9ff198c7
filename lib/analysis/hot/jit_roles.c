#include "lib/analysis/hot/jit_roles.h"

enum jit_role jit_sample_role(jit_role_cache *cache, const struct sample *sample)
{
	const struct function *function = stack_function(sample->stack);
	enum jit_role role = jit_thread_role(sample->thread->name);

	if (role != JIT_OTHER || function == function->component->unknown)
		return role;
	if (sample->stack->location->tier == TIER_INTERPRETED)
		return JIT_INTERPRETER;
	while (cache->n <= function->index)
		vec_add(cache);

	uint8_t *known = &cache->at[function->index];

	if (!*known)
		*known = 1 + jit_code_role(function->name,
					   strcmp(function->component->name, COMPONENT_JIT) != 0);
	return *known - 1;
}
