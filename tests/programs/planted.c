/*
 * Threads share a fixed amount of work. Each mode but `base` makes the run longer
 * without giving them more.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STEPS 8
#define STEP_NS 5000000
#define THREADS_MAX 8

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool locked;
static int steps_each;

static long long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* It takes the same CPU time on any machine. */
static void step(void)
{
	for (long long end = cpu_ns() + STEP_NS; cpu_ns() < end;)
		for (volatile int i = 0; i < 50000; i++)
			continue;
}

static void *work(void *unused)
{
	for (int i = 0; i < steps_each; i++) {
		if (locked)
			pthread_mutex_lock(&mutex);
		step();
		if (locked)
			pthread_mutex_unlock(&mutex);
	}
	return unused;
}

static void *spin(void *unused)
{
	for (;;)
		step();
	return unused;
}

/* Threads that nobody waits for, two for each CPU. */
static void crowd(void)
{
	cpu_set_t cpus;
	pthread_t thread;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int i = 0; i < 2 * CPU_COUNT(&cpus); i++)
		pthread_create(&thread, NULL, spin, NULL);
}

static void pin(void)
{
	cpu_set_t one = { 0 };

	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	int count = argc == 3 ? atoi(argv[2]) : 0, serial = 0;

	if (count < 1 || count > THREADS_MAX)
		return 2;
	locked = !strcmp(argv[1], "lock");
	if (!strcmp(argv[1], "sleep"))
		usleep(STEPS * STEP_NS / 2000);
	if (!strcmp(argv[1], "crowd"))
		crowd();
	if (!strcmp(argv[1], "pin"))
		pin();
	if (!strcmp(argv[1], "serial"))
		serial = STEPS;
	for (int i = 0; i < serial; i++)
		step();
	steps_each = (2 * STEPS - serial) / count;
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
