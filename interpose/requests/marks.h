/* The marks that a program makes with scaler.h. */
#pragma once

#include "interpose/patch/modules.h"

#pragma GCC visibility push(hidden)
extern bool marks_in_use; /* so threads are traced from their start */
#pragma GCC visibility pop

/* If a new object includes the header, points its marks here. */
void marks_connect(const struct module *module);
