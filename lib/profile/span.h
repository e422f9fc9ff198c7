/* A request that was kept in detail, or a focused call, with its ids resolved. */
#pragma once

#include "lib/profile/profile.h"

struct span_row {
	const struct thread *thread;
	struct site *site;
	struct record_span_calls record;
};

struct span_step {
	const struct thread *thread;
	const struct site *site; /* may be NULL for a STEP_LEG */
	enum step_kind kind;
	int64_t start_ns, end_ns;
};

struct span {
	struct record_span record;
	const struct thread *thread;
	const struct site *site; /* of a focused call, and then it has an edge */
	VEC(struct span_row) rows;
	VEC(struct span_step) steps; /* by their starts */
};

static inline bool span_is_whole_request(const struct span *span)
{
	return !(span->record.flags & (SPAN_FOCUS | SPAN_BARE));
}

static inline void span_release(struct span *span)
{
	vec_free(&span->rows);
	vec_free(&span->steps);
}

/* Selects some spans alone. Each function says how many times to count; 0 is never. */
struct span_choice {
	double (*weight)(const struct span *span, const void *context);
	double (*weight_at)(const struct thread *thread, int64_t time_ns, const void *context);
	const void *context;
};
