/* What --waits, --scaling and --what-if share. Each text is the caller's to free. */
#pragma once

#include "lib/analysis/hot/path_finder.h"
#include "lib/analysis/scaling/scaling.h"
#include "report/page/view.h"

/* Says what the recording could not see of waits. False if it has nothing to go on. */
bool page_wait_limits(struct page *page, const struct profile *profile);

/* "allocator", with a sentence if it takes a real share of the time. */
void page_allocator(struct page *page, const struct study *study);

/* "snapshot_take (libsnapshot.so)", or the component alone. */
char *code_words(const char *component, const char *function);

/* "cache_get (libcache.so) waits 1.2 s in pthread_mutex_lock for a lock held by ..." */
char *wait_words(const struct wait_group *group);

/* The caller that tells a poll apart from others in the same function, or NULL. */
const char *wait_purpose(const struct wait_group *group);

/* The path that most of a group's waits were reached by. */
void wait_path(const struct path_finder *finder, const struct wait_group *group, spot_list *path);
