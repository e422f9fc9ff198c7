/* Hardware counters in tables and sentences. */
#pragma once

#include "lib/profile/profile.h"
#include "report/page/page.h"

/* For any table: IPC, and misses where there is room. JSON also has cycles and the clock rate. */
extern const struct column counter_columns[];

/* What the presets count. Text shows those that were counted. */
extern const struct column preset_columns[];

/* Fills whichever of those columns the table has. */
void table_counters(struct table *table, const struct profile *profile, const struct tally *tally);

/* Says which cache "Cache MPKI" is of, and which rates cover only some kinds of core. */
void page_counter_meanings(struct page *page, const struct profile *profile);

/* The whole run's figures on each kind of core. Text shows them only for a hybrid CPU. */
void page_core_kinds(struct page *page, const struct profile *profile);

/*
 * Says what holds back the component that is longest on the CPU, and suggests the preset to record
 * next. Adds nothing without counters.
 */
void page_reading(struct page *page, const struct profile *profile);

/* Likewise, of any tally that has an IPC. */
void page_reading_of(struct page *page, const struct profile *profile, const char *name,
		     const struct tally *tally);
