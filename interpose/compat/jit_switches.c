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

/* Blanks the text, which /proc shows. To each runtime an empty variable is as none. */
static void clear(char *value)
{
	memset(value, 0, strlen(value));
}

void jit_switches_turn_off(char *const environment[])
{
	char *node = find_value(environment, JIT_NODE_VARIABLE "=");
	char *python = find_value(environment, JIT_PYTHON_VARIABLE "=");

	if (!jit_switches_are_on(environment))
		return;
	clear(find_value(environment, AGENT_FOLDER_VARIABLE "="));
	if (python && strcmp(python, JIT_PYTHON_ON) == 0)
		clear(python);
	for (; node && *node; node++)
		if (text_after(node, JIT_NODE_OPTION))
			memset(node, ' ', sizeof(JIT_NODE_OPTION) - 1);
}
