/* Which runs a comparison may use, and whether --fail-above lets the new side pass. */
#pragma once

#include "lib/analysis/diff/endings.h"
#include "lib/analysis/diff/work.h"
#include "lib/analysis/pairs/pairing.h"
#include "report/page/view.h"

/* Set `base` and `new`; the rest is filled here. */
struct gatekeeper {
	struct side_runs *base, *new;
	struct diff_options options; /* `gated` only if it is on time */
	bool gated;
	unsigned on_work; /* the measures that it is on, as a mask of 1 << work */
	unsigned named;   /* those of them that must have been measured */
	struct status_set ok;
	bool min_effect_given;
	bool ok_given;
	int assumed; /* a status other than 0 that is taken as normal since both sides have it */
};

int gate_read_flags(struct gatekeeper *gate, const struct request *request, struct error *err);

/* Leaves the failed runs out. Returns whether what remains can be compared. */
bool gate_admit(struct gatekeeper *gate, struct pairing pairing);

/* Names the runs that were left out. */
void gate_warn_of_runs(const struct gatekeeper *gate, struct page *page);

/*
 * The first is for sides that were admitted, the second for the rest. Each says the outcome, sets
 * the exit status, and returns the outcome's name in JSON: NULL without --fail-above.
 */
const char *gate_decide(const struct gatekeeper *gate, const struct comparison *c,
			const struct work_comparison *work, struct page *page);
const char *gate_refuse(const struct gatekeeper *gate, struct page *page);
