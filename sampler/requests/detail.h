/*
 * What one thread did from one mark to another. Most are thrown away unread, so entries are only
 * copied until there are many, or until the rows and steps are wanted. Times are in cycles.
 */
#pragma once

#include "interpose/shared/arena.h"
#include "lib/base/vec.h"
#include "lib/formats/recording/records.h"

struct run;

/* Entries that the recorder adds to the shim's. Their site is the recording's. */
#define LOG_BLOCKED 0x100
#define LOG_PREEMPTED 0x101

struct inner_time {
	int64_t time, overhead;
};

typedef VEC(struct record_span_calls) span_rows;
typedef VEC(struct record_step) step_list;

struct detail {
	int64_t thread;
	uint64_t start, end;
	bool damaged; /* its log lost entries */
	VEC(struct arena_log_entry) pending;

	/* What has been folded. A step's offset_ns holds its start. */
	bool folded, thinned;
	span_rows rows;
	VEC(uint32_t) places; /* by site, in `rows`; one that leads to another site is stale */
	step_list steps;
	VEC(struct inner_time) inner; /* by depth: of the calls that ended there, in the open one */
};

/* Empties it for a new stretch of time, and keeps its memory. */
void detail_begin(struct detail *detail, int64_t thread, uint64_t start);

void detail_add(struct detail *detail, struct run *run, const struct arena_log_entry *entry);

/* Whether the next entry will have it folded. */
bool detail_is_full(const struct detail *detail);

/* Moves its start later. That is damage if earlier entries are already folded. */
void detail_clip(struct detail *detail, uint64_t start);

/* Completes the rows and steps. */
void detail_fold(struct detail *detail, struct run *run);

/* Keeps the longest steps. Returns whether any went. */
bool steps_thin(step_list *steps, size_t most);

size_t detail_bytes(const struct detail *detail);

void detail_release(struct detail *detail);
