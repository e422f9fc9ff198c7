/*
 * Requests and focused calls, put together from the traced threads' logs and perf's records. Each
 * thread's are given in time order.
 */
#pragma once

#include "sampler/requests/handoffs.h"
#include "sampler/requests/inferred.h"
#include "sampler/requests/iterations.h"
#include "sampler/requests/kept.h"

struct block;
struct options;

/* A run's. All zeroes is an empty one. */
struct spans {
	struct iterations iterations;
	struct handoffs handoffs;
	struct inferrer inferrer;
	struct lottery request_lottery, focus_lottery;
	kept_list requests, focused;
	int64_t missed, missed_lately; /* iterations that a full log dropped */
	int64_t focus_calls, focus_records;
	int64_t lapsed;                      /* spans that began anew, having met no END */
	int64_t open_requests, open_focused; /* begun and not ended; those with ids are handoffs */
	bool marked; /* the user says what a request is, so none is inferred */
	bool has_ids, focus_sampled;
};

/* An entry of a kind from LOG_CALL on. Gives the block a tracer. */
void spans_take(struct block *block, struct run *run, const struct arena_log_entry *entry);

/* A context of a block with a trail. */
void spans_context(struct block *block, struct run *run, struct arena_log_entry entry);

/* For a block whose log has been read to the end of the stretch. */
void spans_off_cpu(struct block *block, struct run *run, const struct record_wait *off);

/* Counts a request, and may keep it if it has legs. Fills in the span's times and weight. */
void spans_end_request(struct run *run, struct record_span span, uint64_t start, uint64_t end,
		       struct detail *const *legs, size_t count);

/* Writes those that have ended. Every log has been read up to `end_ns`. */
void spans_write(struct run *run, int64_t end_ns);

/* Notes what is missing, and frees. */
void spans_finish(struct run *run, const struct options *options);

/* The block is about to be freed, which must be before spans_finish(). */
void spans_forget(struct block *block);
