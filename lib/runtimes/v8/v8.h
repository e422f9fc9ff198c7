/* JavaScript's frames in node 18 to 26, with no flag. docs/guide/node.md says how. */
#pragma once

#include "lib/runtimes/runtime.h"

/* Its build is a v8_build. */
extern const struct runtime v8_runtime;
