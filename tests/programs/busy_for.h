/* Work that lasts a known time, in the function that asks for it. */
#pragma once

#include <time.h>

static inline __attribute__((always_inline)) void busy_for(double us)
{
	struct timespec now;
	double end = 0;

	do {
		for (volatile int i = 0; i < 2000; i++)
			;
		clock_gettime(CLOCK_MONOTONIC, &now);
		end = end ?: (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3 + us;
	} while ((double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3 < end);
}
