/* An epoch's iterations, which are numbered as they end. Very many are written in groups. */
#pragma once

#include "lib/base/vec.h"
#include "lib/formats/recording/records.h"

struct stream;

struct iteration {
	int64_t thread, start_ns, end_ns;
	int64_t overhead_ns, site; /* as in record_iteration */
	int64_t missed;            /* iterations before it that a full log dropped */
	struct record_span *kept;  /* is given its index; may be NULL */
};

struct iterations {
	VEC(struct iteration) list;
	enum iteration_kind kind;
	int64_t next_index;
	size_t spent; /* of the run's allowance of single records */
};

/* Writes and forgets the list. */
void iterations_write(struct iterations *iterations, struct stream *stream);
