/* Adds names and lines to a finished recording, from files that it was made without. */
#pragma once

#include <stdbool.h>

struct error;

/*
 * --symbolize. Looks in `places`, which are files or folders and end in NULL; on this machine; and
 * on debuginfod servers. `path` is a recording or a folder of parts. Says what it found and what is
 * still missing on stderr, unless quiet.
 */
int symbolize(const char *path, char *const places[], bool quiet, struct error *err);

/* Asks the servers, if any are listed, on behalf of a recording that the caller has just closed. */
int symbolize_from_servers(const char *path, bool quiet, struct error *err);
