/* Shortens any text as a function's name. */
#include "lib/symbols/shorten.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *name = strndup((const char *)data, size), *brief = shorten_name(name);

	if (strcmp(name, brief) != 0 && !*brief)
		abort();
	free(brief);
	free(name);
	return 0;
}
