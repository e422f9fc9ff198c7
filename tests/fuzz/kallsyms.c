/* Reads any text as the kernel's list of symbols. */
#include <stdlib.h>
#include <string.h>

#include "lib/symbols/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool check(const struct kernel_symbol *symbol, void *context)
{
	(void)context;
	if (strpbrk(symbol->name, "\t\n"))
		abort();
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *in = fmemopen((void *)data, size, "r");

	kallsyms_each(in, check, NULL);
	if (in)
		fclose(in);
	return 0;
}
