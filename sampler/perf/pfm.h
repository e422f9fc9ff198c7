/*
 * libpfm4, started at first use. Its header has a perf_event_attr of its own that clashes with the
 * kernel's, so only pfm.c includes it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Fills a perf_event_attr of `size` bytes, for user mode. Returns what is wrong, or NULL. */
const char *pfm_encode(const char *name, void *attr, size_t size);

/* Visits each of this machine's events, once for each unit mask: NAME or NAME:MASK. */
void pfm_each_event(void (*visit)(const char *name, const char *description, void *context),
		    void *context);
