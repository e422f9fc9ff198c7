#include "config.h"

#include "command/help.h"

#include <stdlib.h>

void help_answer(int key, const struct argp_state *state, const char *command)
{
	if (key == 'h' || key == HELP_USAGE)
		argp_help(state->root_argp, stdout,
			  key == 'h' ? ARGP_HELP_STD_HELP : ARGP_HELP_USAGE, state->name);
	else if (key == HELP_VERSION)
		printf("%s " PACKAGE_VERSION "\n", command);
	else
		return;
	exit(EXIT_SUCCESS);
}
