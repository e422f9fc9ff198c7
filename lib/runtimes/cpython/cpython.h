/* The frames of CPython 3.9 to 3.14. docs/guide/python.md tells how they are found. */
#pragma once

#include "lib/runtimes/cpython/position.h"

/* What its `recognise` gives. */
struct python {
	struct build *build;
	struct habits habits;
};

extern const struct runtime cpython_runtime;
