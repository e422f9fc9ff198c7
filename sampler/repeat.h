/* Every run that the options ask for: warm-up runs, repeats, and a baseline's runs in turn. */
#pragma once

#include "sampler/cli/options.h"

struct error;

/* Call before launch_init. Under --together it returns twice: in a recorder for each command. */
int repeat_init(struct options *options, struct error *err);

/*
 * Makes the recordings and tells the user of them. Returns 0 and the wait(2) status of the first
 * recorded run that failed, or 0; or fills err and returns the status to exit with.
 */
int repeat_record(const struct options *options, int *status, struct error *err);
