#include "report/output/terminal.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>

#include "lib/base/util.h"
#include "report/page/format.h"

#define DEFAULT_WIDTH 80
#define WIDTH_MIN 40
#define BAR_WIDTH 30
#define PROGRESS_DELAY_S 0.5
#define PROGRESS_INTERVAL_S 0.1
#define COMMAND_NOT_FOUND 127

static double next_progress_s;
static bool progress_shown;

static bool is_terminal(int fd)
{
	const char *kind = getenv("TERM");

	return isatty(fd) && !(kind && !strcmp(kind, "dumb"));
}

static struct winsize window(void)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size;
}

size_t terminal_width(void)
{
	const char *columns = getenv("COLUMNS");
	size_t width = window().ws_col;

	if (!width && !(columns && parse_count(columns, &width) && width))
		width = DEFAULT_WIDTH;
	return MAX(width, WIDTH_MIN);
}

bool terminal_wants_colour(enum colour_choice choice)
{
	const char *refusal = getenv("NO_COLOR");

	if (choice != COLOUR_AUTO)
		return choice == COLOUR_ALWAYS;
	return is_terminal(STDOUT_FILENO) && !(refusal && *refusal);
}

static bool is_taller_than_screen(const char *text, size_t size)
{
	size_t lines = 0, rows = window().ws_row;

	for (size_t i = 0; i < size; i++)
		lines += text[i] == '\n';
	return rows && lines >= rows;
}

/* False if there is no such pager. */
static bool page(const char *text, size_t size)
{
	const char *command = getenv("PAGER") ?: "less 2>/dev/null";

	setenv("LESS", "FRX", 0);

	/* NOLINTNEXTLINE(cert-env33-c): $PAGER is a shell command by convention */
	FILE *pager = *command ? popen(command, "w") : NULL;

	if (!pager)
		return false;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	fwrite(text, 1, size, pager);

	int status = pclose(pager);

	return !WIFEXITED(status) || WEXITSTATUS(status) != COMMAND_NOT_FOUND;
}

void terminal_write(const char *text, size_t size, bool may_page)
{
	if (!may_page || !is_terminal(STDOUT_FILENO) || !is_taller_than_screen(text, size) ||
	    !page(text, size))
		fwrite(text, 1, size, stdout);
}

void terminal_progress(double share)
{
	char bar[BAR_WIDTH + 1] = "";
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	double now_s = (double)now.tv_sec + (double)now.tv_nsec / NS_PER_S;

	if (next_progress_s == 0)
		next_progress_s = now_s + PROGRESS_DELAY_S;
	if (now_s < next_progress_s || !is_terminal(STDERR_FILENO))
		return;
	next_progress_s = now_s + PROGRESS_INTERVAL_S;
	progress_shown = true;
	memset(bar, '#', (size_t)(MIN(share, 1) * BAR_WIDTH));
	fprintf(stderr, "\rReading [%-*s] %3.0f%%", BAR_WIDTH, bar, 100 * share);
}

void terminal_progress_end(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}
