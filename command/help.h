/* --help, --usage and --version, for a parser with ARGP_NO_HELP: argp's own has -? and no -h. */
#pragma once

#include <argp.h>

/* Unprintable, and so no short options. */
enum help_key {
	HELP_USAGE = 1,
	HELP_VERSION,
};

/* Three rows of a table of options. With 0 they stay in the group of the row before. */
/* clang-format off */
#define HELP_OPTIONS(place)                                          \
	{ "help", 'h', .doc = "show this help", .group = (place) },  \
	{ "usage", HELP_USAGE, .doc = "show the options in brief" }, \
	{ "version", HELP_VERSION, .doc = "show the version" }
/* clang-format on */

/* If the key is one of those, prints the answer and exits. */
void help_answer(int key, const struct argp_state *state, const char *command);
