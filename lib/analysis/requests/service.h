/* What a server spends on a request. Its run's length says nothing: the clients chose that. */
#pragma once

#include "lib/analysis/diff/endings.h"

/* Gives the ledger of each run that has requests those of its mean request. */
void service_add_ledgers(struct profile *profile, const struct side_runs *runs);
