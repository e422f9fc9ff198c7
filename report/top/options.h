/* scaler-top's command line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"

#define EXIT_TOP 125 /* its own failure, as with scaler-record */

struct top_options {
	bool dump, json;
	bool attaches;    /* to running processes; else there is a command */
	int64_t delay_ns; /* between refreshes, or until the dump */
	int64_t window_ns;
	VEC(char *) for_recorder; /* flags, in their long form */
	char **command;           /* ends in NULL */
};

/* Exits after --help or --version, and with EXIT_TOP after a usage error. */
void top_options_parse(int argc, char **argv, struct top_options *out);

void top_options_free(struct top_options *options);
