/* What a wait is for, by the names around it. */
#pragma once

#include "lib/profile/profile.h"

/* "lock", "page fault" */
const char *wait_kind_name(enum wait_kind kind);

/* By the name of the function called; WAIT_UNKNOWN if that tells nothing. */
enum wait_kind wait_kind_of_site(const struct site *site);

/* Of a call into an OpenMP runtime, which spins and then sleeps, all within itself. */
enum wait_kind wait_kind_of_openmp(const char *symbol);

/* `name` is the descriptor's, and may be NULL. */
enum wait_kind wait_kind_of_descriptor(const char *name);

/* One kind, from that of the site's name and from what /proc showed, which may be WAIT_NONE. */
enum wait_kind wait_kind_choose(enum wait_kind named, enum wait_kind seen);

bool symbol_allocates(const char *symbol);

#define GLOBS(...) ((const char *const[]){ __VA_ARGS__, NULL })
bool name_matches(const char *name, const char *const *globs);

static inline const char *site_symbol(const struct site *site)
{
	return site && site->edge ? site->edge->symbol : "";
}

/* Whether its function is known to wait. */
static inline bool site_waits(const struct site *site)
{
	return site && site->edge && site->edge->wait_kind;
}

/* Then the shim's record of the call tells all that the kernel's switches would. */
static inline bool site_waits_for_a_thread(const struct site *site)
{
	return site_waits(site) && wait_is_for_a_thread(site->edge->wait_kind);
}
