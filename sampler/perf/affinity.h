/* Asking the scheduler about CPUs, without changing what the recorder's children inherit. */
#pragma once

#include "sampler/perf/cpus.h"

#define AFFINITY_CPUS_MAX 8192 /* the largest NR_CPUS */

/* Adds the CPUs that a thread may now run on, unless they are listed. 0 is this thread. */
void affinity_add(cpu_list *list, pid_t tid);

/* Moves this thread to these CPUs; with NULL, to all that its cpuset has. */
bool affinity_set(const cpu_list *cpus);

/* Calls `work` in a thread on those CPUs. Returns its result, or NULL if there was no such thread.
 */
void *affinity_run_on(const cpu_list *cpus, void *(*work)(void *), void *argument);

/* Keeps a thread on one CPU, if it may run there. */
void affinity_pin(pid_t tid, int cpu);
