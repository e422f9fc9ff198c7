/* This machine's CPUs, and on a hybrid one the PMU of each kind of core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"

typedef VEC(int) cpu_list;

struct core_pmu {
	char *name; /* cpu_core, armv8_cortex_a55 */
	uint32_t type;
	cpu_list cpus;
};

struct cpus {
	cpu_list online;
	VEC(struct core_pmu) hybrid; /* empty if all cores are alike */
};

/* `sysfs` is normally "/sys". */
void cpus_read(struct cpus *cpus, const char *sysfs);

void cpus_free(struct cpus *cpus);

bool cpu_list_has(const cpu_list *list, int cpu);

/* The number that a file of /sys or /proc holds. */
long kernel_number(const char *path, long otherwise);
