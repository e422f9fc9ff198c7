/* A profile's calls, summed for each pair of components. */
#pragma once

#include "lib/profile/profile.h"

struct flow {
	const struct edge *dearest; /* its caller and callee are the flow's */
	size_t functions;
	double count, total_ns, self_ns;
	enum timing timing;
};

/* An array for the caller to free. */
struct flow *flows_of(const struct profile *profile, size_t *count);
