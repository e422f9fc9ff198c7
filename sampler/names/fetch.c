#include "sampler/names/fetch.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/escape.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)
#define BYTES_PER_MB 1e6

/* The library is loaded when first needed: with libcurl it would slow the start of every run. */
#define CALL(fetcher, function) ((__typeof__(function) *)dlsym((fetcher)->library, #function))

struct fetcher {
	void *library;
	debuginfod_client *client;
	bool quiet, given_up;
	const char *name; /* of what is being fetched */
	int64_t shown_ns; /* when its progress was last shown; 0 if never */
};

static struct fetcher *active; /* for the library's callback */

bool fetch_is_wanted(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && urls[strspn(urls, " ")];
}

struct fetcher *fetcher_new(bool quiet)
{
	struct fetcher *fetcher = fetch_is_wanted() ? NEW(struct fetcher) : NULL;

	if (fetcher)
		fetcher->quiet = quiet;
	return fetcher;
}

static bool is_interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

/* Off a terminal, one line for each file has to do. */
static int show_progress(debuginfod_client *client, long done, long total)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	/* It has no address yet while it cleans its cache. */
	if (active->quiet || !CALL(active, debuginfod_get_url)(client) ||
	    (active->shown_ns && now_ns - active->shown_ns < PROGRESS_INTERVAL_NS))
		return is_interrupted();
	if (isatty(STDERR_FILENO) && total > 0)
		fprintf(stderr, "\033[Kscaler-record: fetching symbols for %s: %.1f of %.1f MB\r",
			active->name, (double)done / BYTES_PER_MB, (double)total / BYTES_PER_MB);
	else if (!active->shown_ns)
		fprintf(stderr, "scaler-record: fetching symbols for %s%c", active->name,
			isatty(STDERR_FILENO) ? '\r' : '\n');
	active->shown_ns = now_ns;
	return is_interrupted();
}

static void give_up(struct fetcher *fetcher, const char *why)
{
	fetcher->given_up = true;
	if (!fetcher->quiet)
		fprintf(stderr,
			"scaler-record: no symbols were fetched for %s "
			"from " DEBUGINFOD_URLS_ENV_VAR ": %s; try again with --symbolize\n",
			fetcher->name, why);
}

static bool begin(struct fetcher *fetcher)
{
	fetcher->library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	fetcher->client = fetcher->library ? CALL(fetcher, debuginfod_begin)() : NULL;
	if (fetcher->client)
		CALL(fetcher, debuginfod_set_progressfn)(fetcher->client, show_progress);
	else
		give_up(fetcher, "that needs the package libdebuginfod1");
	return fetcher->client;
}

char *fetcher_get(struct fetcher *fetcher, enum fetch_kind kind, const char *build_id,
		  const char *name)
{
	if (!fetcher || fetcher->given_up)
		return NULL;

	CLEANUP(freep) char *printable = name_printable(name);
	char *path = NULL;

	active = fetcher;
	fetcher->name = printable;
	fetcher->shown_ns = 0;
	if (!fetcher->client && !begin(fetcher))
		return NULL;

	CLEANUP(fd_closep)
	int fd = (kind == FETCH_OBJECT ? CALL(fetcher, debuginfod_find_executable)
				       : CALL(fetcher, debuginfod_find_debuginfo))(
		fetcher->client, (const unsigned char *)build_id, 0, &path);

	if (fetcher->shown_ns && isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
	if (is_interrupted())
		give_up(fetcher, "interrupted");
	else if (fd < 0 && fd != -ENOENT && fd != -EFBIG)
		give_up(fetcher, strerror(-fd));
	return fd < 0 ? NULL : path;
}

void fetcher_free(struct fetcher *fetcher)
{
	if (fetcher && fetcher->client)
		CALL(fetcher, debuginfod_end)(fetcher->client);
	free(fetcher);
}
