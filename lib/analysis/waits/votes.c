#include "lib/analysis/waits/model.h"

void votes_add(struct votes *votes, const void *first, const void *second, double weight)
{
	double **sum = (double **)index_pair_slot(&votes->index, first, second);

	if (!*sum)
		*sum = NEW(double);
	votes->total += weight;
	**sum += weight;
	if (**sum > votes->best.weight || !votes->best.first)
		votes->best = (struct vote){ first, second, **sum };
}

void votes_free(struct votes *votes)
{
	index_free(&votes->index, free);
}
