/* --inject: loading the shim into running processes. docs/internals/joining.md has the method. */
#pragma once

#include "sampler/inject/visits.h"
#include "sampler/launch/running.h"

struct notes;
struct options;
struct run;

struct injection {
	size_t joined, refused; /* processes */
	bool has_waited;        /* in vain, for a safe point */
	struct stop longest;
};

/*
 * Joins the processes that -p names, or fails; and those others of `family` that allow it. Their
 * calls go uncounted until inject_open(). They leave by themselves once the arena's ticker stops.
 * No other thread may be at work in lib/.
 */
int inject_all(struct injection *injection, const struct options *options, const tid_list *family,
	       const struct sharing *sharing, struct notes *notes, struct error *err);

/* As the recording begins. Tells the user. */
void inject_open(const struct injection *injection, const struct options *options, struct run *run);
