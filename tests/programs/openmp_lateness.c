/*
 * Two threads: openmp_lateness WAY ROUNDS ALPHA BETA. Each round runs alpha and beta side by side,
 * for so many microseconds. With "chain", each beta is a task that follows the last.
 */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "busy_for.h"

static long rounds;
static double alpha_us, beta_us;

__attribute__((noinline)) static void alpha(void)
{
	busy_for(alpha_us);
}

__attribute__((noinline)) static void beta(void)
{
	busy_for(beta_us);
}

static void chain(void)
{
	int token = 0;

#pragma omp parallel num_threads(2)
#pragma omp single
	for (long i = 0; i < rounds; i++) {
#pragma omp task depend(inout : token)
		beta();
#pragma omp task
		alpha();
	}
	(void)token;
}

static void taskwait(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
	for (long i = 0; i < rounds; i++) {
#pragma omp task
		beta();
		alpha();
#pragma omp taskwait
	}
}

static void barrier(void)
{
#pragma omp parallel num_threads(2)
	for (long i = 0; i < rounds; i++) {
		(omp_get_thread_num() ? beta : alpha)();
#pragma omp barrier
	}
}

static void regions(void)
{
	for (long i = 0; i < rounds; i++) {
#pragma omp parallel num_threads(2)
		(omp_get_thread_num() ? beta : alpha)();
		busy_for(2000); /* so that the worker waits for the next one */
	}
}

int main(int argc, char **argv)
{
	rounds = strtol(argv[2], NULL, 10);
	alpha_us = strtod(argv[3], NULL);
	beta_us = strtod(argv[4], NULL);
	(!strcmp(argv[1], "chain")      ? chain
	 : !strcmp(argv[1], "taskwait") ? taskwait
	 : !strcmp(argv[1], "barrier")  ? barrier
					: regions)();
	return 0;
}
