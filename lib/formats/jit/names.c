#include "lib/formats/jit/names.h"

#include <string.h>

#include "lib/base/util.h"

/* V8 marks a function's tier, whether it was entered in a loop, and whether it is specialised. */
#define V8_TIERS "~^+*"

const char *jit_method_name(const char *name)
{
	static const char *const tags[] = { "JS:", "LazyCompile:", "Function:", "Script:",
					    "Eval:" };

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		if (strncmp(name, tags[i], strlen(tags[i])) != 0)
			continue;
		name += strlen(tags[i]);
		if (name[0] == 'o' && strspn(name + 1, V8_TIERS))
			name++;
		return name + strspn(name, V8_TIERS "' ");
	}
	return name;
}

bool jit_is_dispatch(const char *name)
{
	static const char *const stubs[] = { "Stub:vtable stub", "Stub:itable stub",
					     "Stub:InlineCacheBuffer", "vtable chunks",
					     "InlineCacheBuffer" };

	for (size_t i = 0; i < ARRAY_SIZE(stubs); i++)
		if (strcmp(name, stubs[i]) == 0)
			return true;
	return false;
}

bool jit_is_marker(const char *name)
{
	return strncmp(name, "py::", strlen("py::")) == 0;
}
