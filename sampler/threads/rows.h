/* An epoch's rows, which wait here for its end. A thread's RECORD_CALLS are summed by site. */
#pragma once

#include "lib/base/vec.h"
#include "lib/formats/recording/records.h"

struct stream;

typedef VEC(struct record_calls) calls_list;

struct rows {
	calls_list list;
	VEC(uint32_t) place; /* by site: the index in `list`, plus 1 */
	VEC(struct record) ready;
};

/* Adds `change`, or with a sign of -1 takes it back. A site of 0 is dropped. */
void rows_add(struct rows *rows, const struct record_calls *change, int sign);

/* Gives the changes so far to a thread, and starts afresh. */
void rows_assign(struct rows *rows, int64_t thread);

void rows_add_off_cpu(struct rows *rows, const struct record_off_cpu *row);

void rows_write(struct rows *rows, struct stream *stream);

void rows_free(struct rows *rows);
