#include "lib/formats/perfstat/name.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

#define MODIFIERS "ukhHGpPSDIWeb"

/* Other PMUs have cycles too: those of a cache or an interconnect. */
static bool is_core(const char *pmu)
{
	return !strncmp(pmu, "cpu", 3) || !strncmp(pmu, "armv", 4) || !strncmp(pmu, "apple", 5) ||
	       !strncmp(pmu, "software", 8);
}

/* Cuts off the modifiers after the last such mark, and gives the modes that they select. */
static unsigned take_modifiers(char *name, char mark)
{
	char *last = strrchr(name, mark);

	if (!last || last[1 + strspn(last + 1, MODIFIERS)])
		return 0;
	*last++ = '\0';
	return (strchr(last, 'u') ? STAT_USER : 0) | (strchr(last, 'k') ? STAT_KERNEL : 0);
}

/* The forms are cycles:u, cpu_core/cycles/u, cpu_core/cycles/:u and cpu_core/cycles:u/. */
struct stat_name stat_name_read(const char *name)
{
	static const struct perf_event_attr by_name = { .type = PERF_TYPE_RAW };
	CLEANUP(freep) char *copy = mem_string(name);
	struct stat_name result = { .modes = take_modifiers(copy, ':') };
	char *event = strchr(copy, '/');

	if (event) {
		*event++ = '\0';
		result.modes |= take_modifiers(event, '/');
		result.modes |= take_modifiers(event, ':');
		snprintf(result.core, sizeof(result.core), "%s", copy);
	}
	result.modes = result.modes ?: STAT_BOTH;
	/* A term such as cmask=1 makes it another event. */
	if (!event || (is_core(copy) && !strchr(event, '=')))
		result.meaning = perf_event_meaning(&by_name, event ? event : copy);
	return result;
}
