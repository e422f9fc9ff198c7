#include "sampler/perf/keeper.h"

#include <fcntl.h>
#include <limits.h>

#include "lib/base/util.h"

#define FIRST_FD 3

static int held[TRACE_KINDS + 1]; /* 0 for none; the last is for a pipe */

void keeper_hold(enum trace_kind kind, int fd)
{
	int copy = held[kind] ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FD);

	if (copy >= 0)
		held[kind] = copy;
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

/* Above all the recorder's output, whose reader is waiting for its end. */
static void close_the_rest(void)
{
	unsigned next = 0;

	qsort(held, ARRAY_SIZE(held), sizeof(*held), by_value);
	for (size_t i = 0; i < ARRAY_SIZE(held); i++) {
		if (!held[i])
			continue;
		if (next < (unsigned)held[i])
			close_range(next, held[i] - 1, 0);
		next = held[i] + 1;
	}
	close_range(next, UINT_MAX, 0);
}

void keeper_leave(void)
{
	bool any = false;
	int ends[2];
	char nothing;

	for (int kind = 0; kind < TRACE_KINDS; kind++)
		any |= held[kind];
	if (!any || pipe(ends) < 0)
		return;
	if (fork()) {
		for (int kind = 0; kind < TRACE_KINDS; kind++)
			if (held[kind])
				close(held[kind]);
		close(ends[1]);
		return;
	}
	held[TRACE_KINDS] = ends[0];
	close_the_rest();
	_exit(read(ends[0], &nothing, 1) != 0); /* once the recorder's copies are closed */
}
