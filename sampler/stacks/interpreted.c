#include "sampler/stacks/interpreted.h"

#include "lib/formats/recording/interpreted.h"
#include "lib/runtimes/runtimes.h"
#include "sampler/names/namer.h"
#include "sampler/names/object_names.h"
#include "sampler/run.h"

/* An offset for each line. That leaves 38 bits of a function's hash to tell it from the others. */
#define FUNCTION_SIZE (1LL << RUNTIME_LINE_BITS)

void interpreted_follow(struct run *run, const struct perf_item *item)
{
	const char *refusal = run->runtimes ? runtimes_follow(run->runtimes, item) : NULL;

	if (refusal)
		notes_add(run->notes, NOTE_WARNING, "%s", refusal);
}

static int64_t start_of(const struct runtime_function *function)
{
	return OFFSET_INTERPRETED + (int64_t)(function->hash * FUNCTION_SIZE % OFFSET_INTERPRETED);
}

int64_t interpreted_offset(const struct run *run, uint64_t entry)
{
	uint32_t line;
	const struct runtime_function *function = runtimes_function(run->runtimes, entry, &line);

	return function ? start_of(function) + line : 0;
}

void interpreted_name(struct run *run, int64_t object, uint64_t entry)
{
	uint32_t line;
	const struct runtime_function *function = runtimes_function(run->runtimes, entry, &line);

	if (function)
		namer_interpreted(run->namer,
				  &(struct interpreted_line){ { object, start_of(function) + line,
								0, line, TIER_UNKNOWN,
								function->name, function->file },
							      start_of(function),
							      FUNCTION_SIZE });
}
