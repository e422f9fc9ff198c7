#include "sampler/pairs/progress.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

#define BAR_WIDTH 20

bool progress_can_show(void)
{
	const char *term = getenv("TERM");

	return isatty(STDERR_FILENO) && !(term && !strcmp(term, "dumb"));
}

/* Where the command writes to the terminal too, each state of the bar keeps its line. */
void progress_show(double share, const char *text)
{
	char bar[BAR_WIDTH + 1] = "";

	memset(bar, '#', (size_t)(BAR_WIDTH * fmin(1, share)));
	fprintf(stderr, "\r\033[K[%-*s] %s%c", BAR_WIDTH, bar, text,
		isatty(STDOUT_FILENO) ? '\n' : '\r');
}

void progress_clear(void)
{
	fputs("\033[K", stderr);
}

char *progress_interval(const struct look *look)
{
	if (isnan(look->low))
		return mem_format("%+.1f%%", 100 * look->change);
	return mem_format("%+.1f%% (%+.1f to %+.1f%%)", 100 * look->change, 100 * look->low,
			  100 * look->high);
}
