/* Chooses the spans to keep in detail, and holds them until their epoch is written. */
#pragma once

#include "sampler/requests/detail.h"

#define OCTAVES 64

/*
 * Spans are drawn by their duration's power of two. Of a rare duration all are kept, and of a
 * common one a random few, each with the number that it stands for.
 */
struct lottery {
	uint64_t seen[OCTAVES]; /* halved now and then, so that every part of a run has some */
	int64_t halved_ns, longest_ns;
	unsigned short random[3];
};

/* 0, or the weight to keep the span with. */
int64_t lottery_draw(struct lottery *lottery, int64_t end_ns, int64_t duration_ns);

struct kept {
	struct record_span span;
	span_rows rows;
	step_list steps;
};

typedef VEC(struct kept *) kept_list;

/* Appends a span, made from these details. `start` is its start in cycles. */
struct kept *kept_add(kept_list *list, struct run *run, const struct record_span *span,
		      uint64_t start, struct detail *const *details, size_t count);

/* Writes them, and empties the list. */
void kept_write(kept_list *list, struct run *run);
