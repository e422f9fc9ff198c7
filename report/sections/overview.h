/* The overview of a run, as parts of a page. */
#pragma once

#include "lib/analysis/overview/aggregate.h"
#include "lib/analysis/overview/disturbances.h"
#include "lib/analysis/overview/read.h"
#include "report/page/view.h"

#define DOMINANT_SHARE 0.75

/*
 * Reads the inputs with the user's selection and --slices. Sets *profile to NULL for another tool's
 * trace.
 */
int request_grid(const struct request *request, enum grid_basis basis, struct grid **grid,
		 struct profile **profile, struct error *err);

/* For JSON only: "overview", "nodes", "slices", and every partition of both forms. */
void page_overview(struct page *page, const struct grid *grid, const struct aggregation *time,
		   const struct aggregation *space);

/* "states": what each letter of a picture stands for, and its time. */
void page_states(struct page *page, const struct grid *grid);

/* "periods": the blocks of a partition in time. */
void page_periods(struct page *page, const struct grid *grid, const struct partition *partition);

/* A sentence on each odd rank, process or thread. */
void page_odd_groups(struct page *page, const struct grid *grid);

/* "disturbances", in JSON, and a sentence on each of the largest. */
void page_disturbances(struct page *page, const struct grid *grid,
		       const disturbance_list *disturbances);

/* "groups": those that behave alike. */
void page_groups(struct page *page, const struct grid *grid);

/* "picture": a partition in space and time, drawn with a letter for each slice. */
void page_picture(struct page *page, const struct grid *grid, const struct partition *partition,
		  const disturbance_list *disturbances);

/* A state's letter, in lower case where it has under DOMINANT_SHARE of a block. */
char state_letter(size_t state, double dominance);
