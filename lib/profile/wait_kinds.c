#include "lib/profile/wait_kinds.h"

#include <fnmatch.h>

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
		[WAIT_MESSAGE] = "message",     [WAIT_DEVICE] = "device",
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

enum wait_kind wait_kind_of_openmp(const char *symbol)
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

enum wait_kind wait_kind_of_site(const struct site *site)
{
	const char *symbol = site_symbol(site);

	if (site_waits(site))
		return site->edge->wait_kind == WAIT_IO ? kind_of_transfer(symbol)
							: site->edge->wait_kind;
	return symbol_allocates(symbol) ? WAIT_ALLOCATOR : wait_kind_of_openmp(symbol);
}

enum wait_kind wait_kind_of_descriptor(const char *name)
{
	if (!name)
		return WAIT_IO;
	if (!strncmp(name, "socket:", strlen("socket:")))
		return WAIT_SOCKET;
	if (!strncmp(name, "pipe:", strlen("pipe:")))
		return WAIT_PIPE;
	return *name == '/' ? WAIT_FILE : WAIT_IO;
}

/* A callback may do anything within an OpenMP call, and any call may fault. */
enum wait_kind wait_kind_choose(enum wait_kind named, enum wait_kind seen)
{
	bool vague = named == WAIT_UNKNOWN || named == WAIT_IO;

	return !seen || (!vague && (seen == WAIT_FUTEX || seen == WAIT_IO)) ? named : seen;
}
