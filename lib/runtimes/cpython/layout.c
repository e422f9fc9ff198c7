#include "lib/runtimes/cpython/layout.h"

#include <stddef.h>

/* By offsetof, with each version's own headers. From 3.11 the name is co_qualname. */
static const struct layout layouts[] = {
	{ 9, 32, 0, 8, .thread = { 176, 0, 24 }, .frame = { 24, 32, 104, 0, 0, 0 },
	  .code = { 36, 40, 104, 112, 120, 48, 0, 0 }, 48, 72 },
	{ 10, 32, 0, 8, .thread = { 176, 0, 24 }, .frame = { 24, 32, 96, 0, 0, 0 },
	  .code = { 36, 40, 104, 112, 120, 48, 0, 0 }, 48, 72 },
	{ 11, 40, 0, 16, .thread = { 152, 160, 56 }, 8, .frame = { 48, 32, 56, 68, 64, 72 },
	  .code = { 48, 72, 112, 128, 136, 184, 76, 68 }, 48, 72 },
	{ 12, 40, 0, 72, .thread = { 136, 144, 56 }, 0, .frame = { 8, 0, 56, 70, 64, 72 },
	  .code = { 48, 68, 112, 128, 136, 192, 72, 64 }, 40, 56 },
	{ 13, 632, 7264, 7344, .thread = { 152, 160, 72 }, .frame = { 8, 0, 56, 70, 64, 72 },
	  .code = { 48, 68, 112, 128, 136, 200, 72, 64 }, 40, 56 },
	{ 14, 808, 7272, 7344, .thread = { 152, 160, 72 }, .frame = { 8, 0, 56, 74, 0, 80 },
	  .code = { 48, 68, 112, 128, 136, 208, 72, 64 }, 40, 56 },
};

_Static_assert(sizeof(layouts) / sizeof(*layouts) == PYTHON_NEWEST - PYTHON_OLDEST + 1, "");

const struct layout *layout_of(unsigned minor)
{
	return minor >= PYTHON_OLDEST && minor <= PYTHON_NEWEST ? &layouts[minor - PYTHON_OLDEST]
								: NULL;
}
