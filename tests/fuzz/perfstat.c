/* Reads any text as perf stat's output. What it yields must be counts. */
#include <stdint.h>

#include "lib/analysis/hot/counters.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/profile/load/load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct load_options options = { .selection.from_ns = size % 8 ? 0 : 70 * NS_PER_MS };
	CLEANUP(profile_freep) struct profile *profile = NULL;
	struct error err;

	if (profile_from_stat((const char *)data, size, &options, &profile, &err) < 0)
		return 0;
	profile_each(event, &profile->events)
		if (event->count < 0 || isinf(event->count) || event->running > 1)
			abort();
	counters_bottleneck(profile, &profile->tally);
	return 0;
}
