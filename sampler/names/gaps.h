/* What a finished recording's names lack, object by object. */
#pragma once

#include <stdbool.h>

#include "lib/base/vec.h"
#include "lib/symbols/symbols.h"

struct error;
struct recording;

struct gap {
	int64_t object;
	char *name, *path, *build_id;
	enum symbols_detail detail; /* of the names that it has */
	VEC(uint64_t) offsets;      /* those without lines */
	/* Of samples, with it on their stack. Without any samples, 1 for an executable. */
	double share;
	uint64_t samples, last_sample;
	bool executable;
	bool filled; /* the caller's */
};

typedef VEC(struct gap) gap_list;

/* One for each object of the recording, by id from 1. Free them even if this fails. */
int gaps_read(struct recording *recording, gap_list *gaps, struct error *err);

/* NULL if there is no such object. */
struct gap *gaps_find(const gap_list *gaps, int64_t object);

void gaps_free(gap_list *gaps);
