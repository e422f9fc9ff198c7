/* When the program's threads stood still for their runtime. For conduct.c. */
#pragma once

#include "lib/analysis/reasons/conduct.h"
#include "lib/profile/timeline.h"

/* How many times an instant of a thread counts in the selection. */
double stops_weight(const struct profile *profile, const struct run *run,
		    const struct thread *thread, int64_t time_ns);

void stops_for_collector(const struct profile *profile, struct conduct *out);
void stops_for_gil(const struct profile *profile, struct conduct *out);
