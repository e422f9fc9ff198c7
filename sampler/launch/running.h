/* What /proc tells of a process that is already running. */
#pragma once

#include <sys/types.h>

#include "lib/base/vec.h"
#include "lib/formats/perfdata/event.h"

struct error;

typedef VEC(pid_t) tid_list;

/* Fails unless `pid` is a live process whose maps this user may read. */
int running_check(pid_t pid, struct error *err);

/* Fails unless this user may read its memory too. The message names the cause and the remedy. */
int running_check_memory(pid_t pid, struct error *err);

/* The first number of a line of a thread's status, such as "\nTgid:"; or -1. */
long running_status(pid_t id, const char *label);

bool tid_list_has(const tid_list *list, pid_t id);

/*
 * These processes and then their descendants, but for the caller and its own. `refused` counts the
 * children that this user may not look into, which are left out too. The caller frees the list.
 */
tid_list running_family(const tid_list *named, size_t *refused);

/* Its threads that have not exited. The caller frees the list. */
tid_list running_threads(pid_t pid);

/* Its command line, which ends in NULL and is one block to free. */
char **running_command(pid_t pid);

/* Whether a thread is asleep or stopped. */
bool running_is_blocked(pid_t tid);

/* Tells of these threads and of the process's code, as perf would have as they began. */
void running_describe(pid_t pid, const tid_list *threads,
		      void (*take)(struct perf_item *item, void *context), void *context);
