#include "sampler/perf/affinity.h"

#include <pthread.h>
#include <sched.h>

/* Small, so that the thread starts under a tight ulimit -v; arm64 allows no less than half. */
#define STACK_SIZE ((size_t)256 << 10)

typedef cpu_set_t wide_set[AFFINITY_CPUS_MAX / CPU_SETSIZE];

void affinity_add(cpu_list *list, pid_t tid)
{
	wide_set set = { 0 };

	if (sched_getaffinity(tid, sizeof(set), set) < 0)
		return;
	for (int cpu = 0; cpu < AFFINITY_CPUS_MAX; cpu++)
		if (CPU_ISSET_S(cpu, sizeof(set), set) && !cpu_list_has(list, cpu))
			*vec_add(list) = cpu;
}

bool affinity_set(const cpu_list *cpus)
{
	wide_set set;

	memset(set, cpus ? 0 : 0xff, sizeof(set));
	for (size_t i = 0; cpus && i < cpus->n; i++)
		CPU_SET_S(cpus->at[i], sizeof(set), set);
	return sched_setaffinity(0, sizeof(set), set) == 0;
}

void affinity_pin(pid_t tid, int cpu)
{
	wide_set set = { 0 };

	CPU_SET_S(cpu, sizeof(set), set);
	sched_setaffinity(tid, sizeof(set), set);
}

struct errand {
	const cpu_list *cpus;
	void *(*work)(void *), *argument;
};

static void *run_errand(void *argument)
{
	const struct errand *errand = argument;

	return affinity_set(errand->cpus) ? errand->work(errand->argument) : NULL;
}

void *affinity_run_on(const cpu_list *cpus, void *(*work)(void *), void *argument)
{
	struct errand errand = { cpus, work, argument };
	pthread_attr_t attributes;
	pthread_t thread;
	void *result = NULL;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (!pthread_create(&thread, &attributes, run_errand, &errand))
		pthread_join(thread, &result);
	pthread_attr_destroy(&attributes);
	return result;
}
