/* The pieces of a page that several views share. */
#pragma once

#include "lib/analysis/scaling/scaling.h"
#include "lib/analysis/sizes.h"
#include "lib/profile/profile.h"
#include "report/page/page.h"

/* Keeps the recorded command for the page's suggestions. */
void page_note_command(struct page *page, const struct profile *profile);

/* What ran, for how long, and the profile's warnings. Every view begins with it. */
void page_introduce(struct page *page, const struct profile *profile);

/* The profile's notes of one level. */
void page_notes(struct page *page, const struct profile *profile, enum note_level level);

/* For output that is made to be shared: from now on the next two mask credentials. */
void facts_mask_secrets(void);

/* What to show of a fact other than an `arg`, for the caller to free. */
char *fact_value(const struct fact *fact);

/* The recorded command as a shell would take it, for the caller to free. */
char *command_of(const struct profile *profile);

/* How a run ended, as "exit 0" or "killed by SIGSEGV", for the caller to free. */
char *ending_of(const struct run *run);

/* Whether anything of a thread lies in the selection. */
bool thread_is_shown(const struct thread *thread);

/* A share of the time of all components, idling aside; of their samples where there is no time. */
double share_of_time(const struct study *study, const struct component *component);

bool idling_is_notable(const struct study *study);

/* Warns, in a job, that an analysis takes each part on its own. */
void page_parts_apart(struct page *page, const struct profile *profile);

/* "components": one, or all if `only` is NULL. */
struct table *page_components(struct page *page, const struct study *study,
			      const struct component *only);

/* A table of calls, to be filled with table_call. */
struct table *page_calls(struct page *page, const char *key);
void table_call(struct table *table, const struct profile *profile, const struct edge *edge);

/* Says what the marks in tables of calls mean, if any of the profile's calls has one. */
void page_call_legend(struct page *page, const struct profile *profile);

/* "functions": those of a component, or of all if it is NULL. */
struct table *page_functions(struct page *page, const struct profile *profile,
			     const struct component *component);

/* "events": every perf event. */
struct table *page_events(struct page *page, const struct profile *profile);

/* For a view that needs the shim's side: says so and returns false if the profile has none. */
bool page_needs_calls(struct page *page, const struct profile *profile);
