/* Downloads files by build id, from the debuginfod servers that DEBUGINFOD_URLS lists. */
#pragma once

#include <stdbool.h>

struct fetcher;

enum fetch_kind {
	FETCH_OBJECT,
	FETCH_DEBUG_FILE,
};

/* Whether the user has listed a server. Nothing is ever fetched otherwise. */
bool fetch_is_wanted(void);

/* NULL unless that is so. It tells of its progress and failures on stderr, unless quiet. */
struct fetcher *fetcher_new(bool quiet);

/*
 * The path, for the caller to free, of the file in the client's cache; or NULL. `name` is for
 * messages. Once no server answers, or a blocked SIGINT or SIGTERM comes, none is asked again.
 * Accepts NULL.
 */
char *fetcher_get(struct fetcher *fetcher, enum fetch_kind kind, const char *build_id,
		  const char *name);

/* Accepts NULL. */
void fetcher_free(struct fetcher *fetcher);
