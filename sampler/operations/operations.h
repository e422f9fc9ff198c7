/* Reads what the adapters send, and writes it as RECORD_OPERATIONs. */
#pragma once

#include "interpose/shared/arena.h"
#include "sampler/operations/fold.h"

struct run;
struct task;
struct tasks;

/* All zeroes is an empty one. */
struct operations {
	VEC(struct arena_operation) pending;
	operation_list records; /* of this epoch, so far */
	uint64_t read;
	int64_t stuck_ns; /* since when the next in the ring has been half written; or 0 */
	uint64_t lost;
	struct index *issuers; /* by origin_thread() */
	struct origin_stack *stacks;
	VEC(int64_t) labels; /* by the id of a name */
	struct index *devices;
};

/* Empties the ring. Call it once the tasks and the captures have caught up to this time. */
void operations_collect(struct run *run, struct tasks *tasks, int64_t until_ns);

/* The task's block is about to go, though its operations may be yet to come. */
void operations_note_thread(struct run *run, const struct task *task);

/* The stack of an origin's capture, and the same frames as an estimate. */
void operations_note_stack(struct run *run, uint32_t number, int64_t stack, int64_t lent);

/* Writes those that were sent up to this time. */
void operations_write(struct run *run, int64_t end_ns);

/* Notes the adapters' warnings, and what was lost. */
void operations_finish(struct run *run);

void operations_free(struct operations *operations);
