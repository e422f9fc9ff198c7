/* Graphs of tasks whose work is sleep, so that it hardly depends on the machine. */
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define UNIT_US 30000

static void work(int units)
{
	usleep(units * UNIT_US);
}

/* Work 10, span 6: a writer, readers side by side, a writer, and what waits for all. */
static void diamond(void)
{
	int token = 0;

#pragma omp task depend(out : token) /* FIRST */
	work(1);
	for (int i = 0; i < 3; i++) {
#pragma omp task depend(in : token) /* READERS */
		work(2);
	}
#pragma omp task depend(inout : token) /* LAST */
	work(1);
#pragma omp taskwait
	work(2);
	(void)token;
}

/* Work 7, span 6: a group waits for grandchildren, and a task that is not deferred for its own. */
static void waits(void)
{
	int token = 0;

#pragma omp taskgroup
	{
#pragma omp task untied
		{
#pragma omp task
			work(2);
		}
		work(1);
	}
#pragma omp task depend(out : token)
	work(2);
#pragma omp task if (0) depend(in : token)
	work(1);
	work(1);
	(void)token;
}

static int fibonacci(int n) /* NOLINT(misc-no-recursion) */
{
	int a = 0, b = 0;

	if (n < 2)
		return n;
#pragma omp task shared(a)
	a = fibonacci(n - 1);
#pragma omp task shared(b)
	b = fibonacci(n - 2);
#pragma omp taskwait
	return a + b;
}

static void storm(void)
{
	printf("%d\n", fibonacci(22));
}

static void crumbs(void)
{
	static volatile int last;

	for (int i = 0; i < 300000; i++) {
#pragma omp task /* CRUMBS */
		last = i;
	}
	(void)last;
}

/* The same work, in so many tasks. */
static void cut(int tasks)
{
	for (int i = 0; i < tasks; i++) {
#pragma omp task /* CUT */
		for (volatile int step = 0; step < 20000000 / tasks; step++)
			;
	}
}

__attribute__((noinline)) static void uneven(void)
{
#pragma omp parallel num_threads(2) /* UNEVEN */
	{
		work(omp_get_thread_num() ? 1 : 3);
#pragma omp barrier /* BARRIER */
		work(omp_get_thread_num() ? 1 : 5);
	}
	work(1);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "uneven")) {
		uneven();
		uneven();
		return 0;
	}
#pragma omp parallel
#pragma omp single
	if (!strcmp(argv[1], "diamond"))
		diamond();
	else if (!strcmp(argv[1], "waits"))
		waits();
	else if (!strcmp(argv[1], "crumbs"))
		crumbs();
	else if (!strcmp(argv[1], "cut"))
		cut(!strcmp(argv[2], "finely") ? 1000000 : 100);
	else
		storm();
	return 0;
}
