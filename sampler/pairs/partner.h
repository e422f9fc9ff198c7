/*
 * Under --together a second recorder, the partner, records the baseline while the first records
 * the command. The first orders each run, and the partner replies once it is ready
 * and after each run.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/error.h"

struct partner_order {
	bool finish; /* and make no run */
	bool warming;
	bool more;   /* runs may follow this one */
	int cpu;     /* to run on; negative for any */
	int stopped; /* with `finish`: why, as repeat.c numbers it; 0 after a failure */
};

struct partner_reply {
	int failure; /* the status to exit with, for `err`; or 0 */
	struct error err;
	int status, stopped;
	unsigned runs;
};

/* Call before launch_init. Returns in both recorders, and `is_partner` tells which this is. */
int partner_start(bool *is_partner, struct error *err);

/* For the first recorder. While it waits, a request to end it is passed on to the partner. */
void partner_order(struct partner_order order);
struct partner_reply partner_await(bool *interrupted);
void partner_interrupt(void);     /* ends its run, unless that is over */
void partner_finish(int stopped); /* and waits for it to end */

/* For the partner. If the first recorder has gone, the order is to finish. */
struct partner_order partner_next(void);
void partner_reply(const struct partner_reply *reply);
