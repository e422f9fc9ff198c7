/* Where an object's instructions are. Many linkers put its constants in the same segment. */
#pragma once

#include "interpose/patch/modules.h"

/* Narrows a segment's range to its sections of code, if the object's file is there to tell. */
void sections_narrow_to_code(const struct module *module, uintptr_t *start, uintptr_t *end);
