/* What a server spends on a request. Its run's length says nothing: the clients chose that. */
#pragma once

#include "lib/analysis/diff/ledger.h"
#include "lib/analysis/waits/history.h"

/*
 * If the selected run has requests, gives its ledger those of its mean request, and narrows the
 * selection to the threads and the time that served.
 */
void service_add_ledgers(struct ledger *whole, struct profile *profile,
			 const struct history *history);
