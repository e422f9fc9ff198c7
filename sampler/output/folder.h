/* The folder that a recording is written to. */
#pragma once

#include <stdbool.h>

#include "lib/formats/recording/files.h"

struct error;
struct folder;

/*
 * Makes a private folder with its format file, locked against other recorders. A recording at
 * `path` becomes `path`.old, and an empty folder is used as it is. Anything else at either name is
 * left alone, and is an error. Needs launch_init to have set the umask.
 */
int folder_create(const char *path, struct folder **out, struct error *err);

/*
 * Makes or joins a folder that several recorders put their parts in, and returns its descriptor,
 * which keeps a lone recorder out. Nothing in it is moved, so ranks on many hosts need not agree.
 */
int folder_share(const char *path, struct error *err);

/* For stream_create and openat; the folder owns it. */
int folder_fd(const struct folder *folder);

/* Whether a recording was at its path before. Accepts NULL. */
bool folder_replaces(const struct folder *folder);

/* Keeps the new recording, and deletes the one that `path`.old replaced. Call once it has begun. */
void folder_commit(struct folder *folder);

/*
 * Unlocks and frees. Without folder_commit it first deletes the new recording and puts the earlier
 * ones back, as is right when the command could not be started. Accepts NULL.
 */
void folder_close(struct folder *folder);
