/* What an event's name, as perf stat prints it, tells. */
#pragma once

#include "lib/formats/perfdata/event.h"

enum stat_modes {
	STAT_USER = 1,
	STAT_KERNEL = 2,
	STAT_BOTH = STAT_USER | STAT_KERNEL,
};

struct stat_name {
	enum perf_meaning meaning;
	unsigned modes;
	char core[32]; /* the PMU of a kind of core, if it names one: cpu_atom */
};

struct stat_name stat_name_read(const char *name);
