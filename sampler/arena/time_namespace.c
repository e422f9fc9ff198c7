#include "sampler/arena/time_namespace.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/memory.h"

static int64_t own_offset_ns;

static ino_t namespace_of(const char *process, const char *kind)
{
	CLEANUP(freep) char *path = mem_format("%s/ns/%s", process, kind);
	struct stat file;

	return stat(path, &file) == 0 ? file.st_ino : 0;
}

/* /proc tells only of the namespace that a process's children get, which must be the one wanted. */
static bool read_offset(const char *process, ino_t wanted, int64_t *offset_ns)
{
	static const char clock[] = "monotonic";
	CLEANUP(freep) char *path = mem_format("%s/timens_offsets", process);
	bool same = wanted && namespace_of(process, "time_for_children") == wanted;
	FILE *file = same ? fopen(path, "re") : NULL;
	char line[128], *rest;

	if (!file)
		return false;
	bool found = fgets(line, sizeof(line), file) && !strncmp(line, clock, strlen(clock));

	fclose(file);
	if (found) {
		*offset_ns = strtoll(line + strlen(clock), &rest, 10) * NS_PER_S;
		*offset_ns += strtoll(rest, NULL, 10);
	}
	return found;
}

static void find_own_offset(void)
{
	CLEANUP(freep) char *parent = mem_format("/proc/%d", getppid());
	ino_t own = namespace_of("/proc/self", "time");

	/* On older kernels an exec after unshare() stays in the parent's namespace. */
	if (!read_offset("/proc/self", own, &own_offset_ns))
		read_offset(parent, own, &own_offset_ns);
}

static int64_t own_offset(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_own_offset);
	return own_offset_ns;
}

int64_t time_namespace_offset_ns(int64_t pid)
{
	CLEANUP(freep) char *process = mem_format("/proc/%" PRId64, pid);
	int64_t offset_ns;

	return read_offset(process, namespace_of(process, "time"), &offset_ns) ? offset_ns
									       : own_offset();
}

int64_t time_namespace_kernel_ns(void)
{
	int64_t offset_ns = own_offset();

	return clock_ns(CLOCK_MONOTONIC_RAW) - offset_ns;
}
