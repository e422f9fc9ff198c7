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

static bool is_openmp(const struct component *component)
{
	return name_matches(component->name, GLOBS("libgomp*", "libomp.*", "libomp-*", "libiomp*"));
}

bool component_is_runtime(const struct component *component)
{
	return is_openmp(component) ||
	       name_matches(component->name,
			    GLOBS("libc.so*", "libpthread*", "libstdc++*", "libc++*", "libstd-*"));
}

enum wait_kind kind_of_spin(const struct site *site, const struct function *function)
{
	if (is_openmp(function->component)) {
		bool called = site && site->edge && site->callee == function->component;
		enum wait_kind kind =
			called ? wait_kind_of_openmp(site_symbol(site)) : WAIT_BARRIER;

		return kind == WAIT_UNKNOWN ? WAIT_NONE : kind;
	}
	if (!strcmp(site_symbol(site), "sched_yield"))
		return WAIT_FUTEX;
	/* A spin lock that the shim knows has its exact waits. */
	if (site && site->edge && site->edge->wait_kind)
		return WAIT_NONE;
	if (name_matches(function->name, GLOBS("*[Ss]pin[Ll]ock*", "*spin_lock*", "*spin_wait*",
					       "*[Ss]pin[Ww]ait*", "SpinPause")) &&
	    !name_matches(function->name, GLOBS("*[Uu]nlock*")) &&
	    strcmp(function->component->name, COMPONENT_KERNEL) != 0)
		return WAIT_LOCK;
	return WAIT_NONE;
}
