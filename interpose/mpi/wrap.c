/* Gives the shim a function's stand-in, and tells the user of what has none. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "interpose/mpi/mpi.h"

/* Each kind is known by calls that a program cannot use it without. */
static const struct {
	const char *glob, *what;
} unfollowed[] = {
	{ "@(Put|Get|Rput|Rget|?(Get_|R|Rget_)[Aa]ccumulate|Fetch_and_op|Compare_and_swap)?(_c)",
	  "one-sided transfers" },
	{ "@(N|In)eighbor_all*", "neighbourhood collectives" },
	{ "P@(send|recv)_init", "partitioned messages" },
	{ "Comm_@(spawn*|accept|connect|join)", "messages between jobs" },
	{ "Session_init", "messages within sessions" },
	{ "File_*_@(all|ordered)*", "waits for other ranks in file I/O" },
};

static bool is_open;

static void open_library(void)
{
	is_open = library_open();
}

static void warn_if_unfollowed(const char *name)
{
	char text[128];

	for (size_t i = 0; i < sizeof(unfollowed) / sizeof(*unfollowed); i++) {
		if (fnmatch(unfollowed[i].glob, name, FNM_EXTMATCH) != 0)
			continue;
		snprintf(text, sizeof(text),
			 "--messages leaves out MPI's %s; --calls has their time",
			 unfollowed[i].what);
		scaler_host->warn(text);
	}
}

static struct function *find(struct function *const *functions, const char *name)
{
	while (*functions && strcmp((*functions)->symbol, name) != 0)
		functions++;
	return *functions;
}

/* A library may give a function of a later standard the prefix MPIX_, as Open MPI 4 does. */
void *scaler_wrap(const char *symbol)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_library);
	symbol += *symbol == 'P';
	if (!is_open || fnmatch("MPI?(X)_*", symbol, FNM_EXTMATCH) != 0)
		return NULL;

	const char *name = strchr(symbol, '_') + 1;
	struct function *f = find(calls, name) ?: find(waits, name);
	void *real = f ? library_function(symbol) : NULL;

	warn_if_unfollowed(name);
	if (!real)
		return NULL;
	f->name = scaler_host->name(symbol);
	f->is_large = fnmatch("*_c", name, 0) == 0;
	f->real = real;
	return f->stand_in;
}

int call_failed(int rc)
{
	scaler_host->warn("a receive or a wait of MPI's failed; if it took a message, --messages "
			  "pairs later ones of that sender and tag wrongly");
	return rc;
}
