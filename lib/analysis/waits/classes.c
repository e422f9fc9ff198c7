/* What a wait is for, by the names around it. */
#include <fnmatch.h>

#include "lib/analysis/waits/model.h"

const char *wait_kind_name(enum wait_kind kind)
{
	static const char *const names[WAIT_KINDS] = {
		[WAIT_LOCK] = "lock",           [WAIT_CONDITION] = "condition",
		[WAIT_BARRIER] = "barrier",     [WAIT_JOIN] = "join",
		[WAIT_FUTEX] = "futex",         [WAIT_ALLOCATOR] = "allocator",
		[WAIT_FILE] = "file",           [WAIT_SOCKET] = "socket",
		[WAIT_PIPE] = "pipe",           [WAIT_IO] = "I/O",
		[WAIT_SLEEP] = "sleep",         [WAIT_FAULT] = "page fault",
		[WAIT_PREEMPTED] = "preempted", [WAIT_UNKNOWN] = "blocked",
	};

	return names[kind];
}

bool name_matches(const char *name, const char *const *globs)
{
	for (; *globs; globs++)
		if ((**globs == *name || **globs == '*') && !fnmatch(*globs, name, 0))
			return true;
	return false;
}

bool symbol_allocates(const char *symbol)
{
	return name_matches(symbol, GLOBS("malloc", "calloc", "realloc", "reallocarray", "free",
					  "free_sized", "posix_memalign", "aligned_alloc",
					  "memalign", "valloc", "mallocx", "rallocx", "dallocx",
					  "sdallocx", "_Zn[wa][mj]*", "_Zd[la]Pv*"));
}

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

/* An OpenMP runtime spins and then sleeps on a futex, all within itself. */
static enum wait_kind kind_of_openmp(const char *symbol)
{
	if (name_matches(symbol, GLOBS("GOMP_critical*_start", "GOMP_atomic_start",
				       "GOMP_ordered_start", "omp_set_lock*", "omp_set_nest_lock*",
				       "__kmpc_critical*", "__kmpc_ordered")))
		return WAIT_LOCK;
	if (name_matches(symbol,
			 GLOBS("GOMP_barrier*", "GOMP_parallel*", "GOMP_loop_end",
			       "GOMP_sections_end", "GOMP_*_end_cancel", "GOMP_single_copy_*",
			       "GOMP_taskwait*", "GOMP_taskgroup_end", "__kmpc_barrier",
			       "__kmpc_fork_call", "__kmpc_reduce*", "__kmpc_omp_taskwait")))
		return WAIT_BARRIER;
	return WAIT_UNKNOWN;
}

static enum wait_kind kind_of_transfer(const char *symbol)
{
	if (name_matches(symbol, GLOBS("recv*", "__recv*", "send", "sendto", "sendm*", "accept*",
				       "connect")))
		return WAIT_SOCKET;
	if (name_matches(symbol, GLOBS("pread*", "__pread*", "pwrite*", "fsync", "fdatasync",
				       "sync_file_range", "msync", "copy_file_range")))
		return WAIT_FILE;
	return WAIT_IO;
}

enum wait_kind kind_of_site(const struct site *site)
{
	const char *symbol = site_symbol(site);

	switch (site->edge ? site->edge->wait_kind : WAIT_NONE) {
	case WAIT_LOCK:
		return WAIT_LOCK;
	case WAIT_CONDITION:
		return WAIT_CONDITION;
	case WAIT_BARRIER:
		return WAIT_BARRIER;
	case WAIT_JOIN:
		return WAIT_JOIN;
	case WAIT_FUTEX:
		return WAIT_FUTEX;
	case WAIT_IO:
		return kind_of_transfer(symbol);
	case WAIT_SLEEP:
		return WAIT_SLEEP;
	default:
		return symbol_allocates(symbol) ? WAIT_ALLOCATOR : kind_of_openmp(symbol);
	}
}

static enum wait_kind kind_of_descriptor(const char *name)
{
	if (!name)
		return WAIT_IO;
	if (!strncmp(name, "socket:", strlen("socket:")))
		return WAIT_SOCKET;
	if (!strncmp(name, "pipe:", strlen("pipe:")))
		return WAIT_PIPE;
	return *name == '/' ? WAIT_FILE : WAIT_IO;
}

enum wait_kind kind_of_peek(const struct record_peek *peek, const char *name)
{
	switch (peek->blocked_in) {
	case BLOCKED_FUTEX:
		return WAIT_FUTEX;
	case BLOCKED_DESCRIPTOR:
		return kind_of_descriptor(name);
	case BLOCKED_POLL:
		return WAIT_IO;
	case BLOCKED_SLEEP:
		return WAIT_SLEEP;
	case BLOCKED_CHILD:
		return WAIT_JOIN;
	case BLOCKED_FAULT:
		return WAIT_FAULT;
	default:
		return WAIT_NONE;
	}
}

enum wait_kind kind_of_spin(const struct site *site, const struct function *function)
{
	if (is_openmp(function->component)) {
		bool called = site && site->edge && site->callee == function->component;
		enum wait_kind kind = called ? kind_of_openmp(site_symbol(site)) : WAIT_BARRIER;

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
