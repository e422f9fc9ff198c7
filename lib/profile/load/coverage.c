/* The calls that went uncounted. */
#include "lib/base/util.h"
#include "lib/profile/load/loader.h"

void coverage_add_uncounted(struct loader *loader, const struct record_uncounted *record)
{
	struct profile *profile = loader->profile;
	bool known = record->extent >= 0 && record->extent < UNCOUNTED_EXTENTS;

	*vec_add(&profile->uncounted) = (struct uncounted){
		.extent = known ? (enum uncounted_extent)record->extent : UNCOUNTED_SOME,
		.name = profile_text(profile, record->name),
		.symbol = profile_text(profile, record->symbol),
		.cause = profile_text(profile, record->cause),
	};
}

static int compare_uncounted(const void *first, const void *second)
{
	const struct uncounted *a = first, *b = second;
	int order = COMPARE(a->extent, b->extent);

	order = order ? order : strcmp(a->cause, b->cause);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : strcmp(a->symbol, b->symbol);
}

/* The parts of a job mostly lack the same. */
void coverage_finish(struct profile *profile)
{
	size_t kept = 0;

	vec_sort(&profile->uncounted, compare_uncounted);
	vec_each(item, &profile->uncounted)
		if (!kept || compare_uncounted(item, &profile->uncounted.at[kept - 1]))
			profile->uncounted.at[kept++] = *item;
	profile->uncounted.n = kept;
}
