/* This machine's CPUs: what they are, the PMU of each kind of core, and which a program may use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/base/vec.h"
#include "lib/formats/perfdata/cpu_id.h"

/* The kernel's own numbers. */
typedef VEC(int) cpu_list;

struct core_pmu {
	char *name; /* cpu, cpu_core, armv8_cortex_a55 */
	uint32_t type;
	cpu_list cpus; /* those of its CPUs that are allowed */
};

struct cpus {
	const char *root; /* holds sys/ and proc/ */
	char *id_text;    /* for cpu_id_parse; NULL if unknown */
	struct cpu_id id;
	cpu_list allowed; /* by the program's cpuset; first come the n_home of its affinity */
	size_t n_home;
	cpu_list all;               /* the allowed ones, then the other online ones */
	VEC(struct core_pmu) kinds; /* with an allowed CPU; at least one, even with no PMU */
	bool hybrid;                /* the machine has several kinds */
};

/* For a running process, or with 0 for a child of this one. `root` is normally "", and must last.
 */
void cpus_read(struct cpus *cpus, const char *root, pid_t pid);

/*
 * Allows other CPUs than the cpuset's: "all", "affinity", or a list such as "0-3,8". Returns false
 * if `choice` is none of these, or names no CPU that is online.
 */
bool cpus_choose(struct cpus *cpus, const char *choice);

void cpus_free(struct cpus *cpus);

/* The number in a file of the PMU's folder in sysfs, or 0 if it holds text; -1 if it is missing. */
long cpus_pmu_number(const struct cpus *cpus, const struct core_pmu *pmu, const char *file);

/* The sysctl kernel.NAME. */
long cpus_setting(const struct cpus *cpus, const char *name, long otherwise);

/* The folder of the cgroup that perf events know a process by, for the caller to free; or NULL. */
char *cpus_perf_cgroup(const struct cpus *cpus, pid_t pid);

/* The bytes of a CPU's data cache at a level, from 1; 0 if that is not known. */
size_t cpus_cache_size(const struct cpus *cpus, int cpu, int level);

bool cpu_list_has(const cpu_list *list, int cpu);

/* The number that a file of /sys or /proc holds. */
long kernel_number(const char *path, long otherwise);
