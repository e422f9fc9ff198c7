/*
 * 20,000 requests, served as redis does in the program's own code. Five scan, two rebuild, and one
 * in fifty is slightly slow. A scan makes its one long call after many short ones.
 */
#include <time.h>
#include <unistd.h>

#include "../../../include/scaler.h"

#define SPIN(name)                                                   \
	__attribute__((noinline)) void name(long turns)              \
	{                                                            \
		for (long i = 0; i < turns; i++)                     \
			__asm__ volatile("# " #name : : : "memory"); \
	}

SPIN(get)
SPIN(scan)
SPIN(rebuild)

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void run_for(void (*work)(long), long ms)
{
	for (long end = cpu_ms() + ms; cpu_ms() < end;)
		work(500000);
}

int main(void)
{
	for (int i = 0; i < 20000; i++) {
		scaler_request_begin(i);
		get(i % 50 ? 5000 : 150000);
		if (i % 4000 == 1001) {
			run_for(scan, 30);
			usleep(20000);
		}
		if (i % 10000 == 2002)
			run_for(rebuild, 40);
		scaler_request_end(i);
	}
	return 0;
}
