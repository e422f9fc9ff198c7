#include "sampler/stacks/interpreted.h"

#include "lib/formats/recording/interpreted.h"
#include "lib/runtimes/runtimes.h"
#include "sampler/names/namer.h"
#include "sampler/names/object_names.h"
#include "sampler/run.h"
#include "sampler/stacks/notices.h"

/* An offset for each position. That leaves 38 bits of a function's hash to tell it from the others.
 */
#define FUNCTION_SIZE (1LL << RUNTIME_POSITION_BITS)

void interpreted_follow(struct run *run, const struct perf_item *item)
{
	const char *refusal = run->runtimes ? runtimes_follow(run->runtimes, item) : NULL;

	if (refusal)
		notes_add(run->notes, NOTE_WARNING, "%s", refusal);
}

static void take_status(uint32_t pid, struct runtime_status change, void *context)
{
	struct run *run = context;

	if (change.warning)
		notes_add(run->notes, NOTE_WARNING, "%s", change.warning);
	if (!run->has_perf && change.code_start < change.code_end)
		notices_add_generated(run, pid, change.code_start, change.code_end);
	if (change.compiler != COMPILER_STATES)
		RUN_PUT(run, RECORD_COMPILER, compiler, pid, run->time->latest.ns, change.compiler);
}

void interpreted_collect(struct run *run)
{
	if (run->runtimes)
		runtimes_look(run->runtimes, take_status, run);
}

static int64_t start_of(const struct runtime_function *function)
{
	return OFFSET_INTERPRETED + (int64_t)(function->hash * FUNCTION_SIZE % OFFSET_INTERPRETED);
}

int64_t interpreted_offset(const struct run *run, uint64_t entry)
{
	const struct runtime_function *function = runtimes_frame(run->runtimes, entry).function;

	return function ? start_of(function) + (int64_t)(entry % FUNCTION_SIZE) : 0;
}

void interpreted_name(struct run *run, int64_t object, uint64_t entry)
{
	struct runtime_frame frame = runtimes_frame(run->runtimes, entry);

	if (!frame.function)
		return;

	struct record_line line = {
		object,     interpreted_offset(run, entry), .line = frame.line,
		frame.tier, frame.function->name,           frame.function->file
	};

	namer_interpreted(run->namer, &(struct interpreted_line){ line, start_of(frame.function),
								  FUNCTION_SIZE });
}
