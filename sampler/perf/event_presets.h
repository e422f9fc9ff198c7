/* Sets of events that answer one question, under the same names on every CPU. */
#pragma once

#include <stddef.h>

struct preset_event {
	const char *name;   /* in the recording; NULL ends a list */
	const char *source; /* libpfm4's name */
	unsigned weight;    /* what each occurrence counts as */
};

struct preset_variant {
	const char
		*pmus; /* libpfm4's names, with spaces between; NULL for any, which ends a list */
	const struct preset_event *events;
};

struct preset {
	const char *name, *help; /* a NULL name ends the list */
	const struct preset_variant *variants;
};

extern const struct preset presets[];

/* NULL if there is none of that name. */
const struct preset *preset_find(const char *name);

/* The events for one of libpfm4's PMUs, or for this machine if that is NULL. */
const struct preset_event *preset_events(const struct preset *preset, const char *pmu);
