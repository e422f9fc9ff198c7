/* What a server spends on a request. Its run's length says nothing: the clients chose that. */
#pragma once

#include "lib/analysis/diff/endings.h"
#include "lib/profile/timeline.h"

/* Of the selected runs. Release it with service_release(). */
struct service {
	enum iteration_kind kind;
	double count, mean_ns;
	int64_t from_ns, to_ns; /* the first start and the last end, from the start of a run */
	/* By site: what its time blocked adds to the mean request. */
	double *waited_ns;
	/* Of the waits with one site and stack, those that add most. `wait` is one; may be NULL. */
	struct delay {
		const struct wait *wait;
		double ns;
	} worst;
	struct server *servers; /* by thread */
	size_t threads;
	bool has_servers;
};

/* `count` is 0 if there are no requests. */
void service_init(struct service *service, const struct profile *profile);
void service_release(struct service *service);

/* Gives the ledger of each run that has requests those of its mean request. */
void service_add_ledgers(struct profile *profile, const struct side_runs *runs);
