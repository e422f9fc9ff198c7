#include "interpose/compat/jit_switches.h"

#include "interpose/base/freestanding.h"
#include "interpose/shared/jit.h"

static char *find_value(char *const environment[], const char *prefix)
{
	for (; environment && *environment; environment++)
		if (text_after(*environment, prefix))
			return (char *)text_after(*environment, prefix);
	return NULL;
}

bool jit_switches_are_on(char *const environment[])
{
	const char *folder = find_value(environment, AGENT_FOLDER_VARIABLE "=");

	return folder && *folder;
}

/* Blanks the text, which /proc shows. */
void jit_switches_turn_off(char *const environment[])
{
	char *folder = find_value(environment, AGENT_FOLDER_VARIABLE "=");

	if (folder)
		memset(folder, 0, strlen(folder));
}
