/* The files that a report reads: what it must not overwrite, and who else may read them. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "lib/base/vec.h"

struct request;

struct source {
	char *path;
	struct stat status;
};

/* All zeroes is none. */
typedef VEC(struct source) source_list;

/* Every input of the request that exists, with the files in it and those that go with it. */
void sources_find(const struct request *request, source_list *sources);

/* The path of the source that is this very file, under any name; or NULL. */
const char *sources_holding(const source_list *sources, const struct stat *file);

/* The permissions that a file of this group may have, and show nobody more than they could read. */
mode_t sources_allow(const source_list *sources, gid_t group);

/* Whether a path, which need not exist, is one that a recorder writes inside a recording. */
bool sources_is_of_a_recording(const char *path);

void sources_free(source_list *sources);
