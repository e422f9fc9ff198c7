/* What a wait is for, by the names around it. */
#include "lib/analysis/waits/model.h"

bool activity_allocates(const struct activity *activity)
{
	const char *name = activity->function ? activity->function : "";

	return symbol_allocates(name) ||
	       name_matches(name, GLOBS("_int_malloc", "_int_free*", "_int_realloc", "sysmalloc*",
					"malloc_consolidate", "tcache_*", "cfree")) ||
	       name_matches(activity->component->name,
			    GLOBS("libjemalloc*", "libtcmalloc*", "libmimalloc*"));
}

bool component_is_runtime(const struct component *component)
{
	return component_is_openmp(component) ||
	       name_matches(component->name,
			    GLOBS("libc.so*", "libpthread*", "libstdc++*", "libc++*", "libstd-*"));
}
