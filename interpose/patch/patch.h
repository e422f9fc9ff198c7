/* Pointing an object's imports at entry stubs. Only a scan calls these. */
#pragma once

#include "interpose/patch/modules.h"
#include "interpose/patch/tables.h"

/* The most slots that the object can need. */
size_t patch_slots_wanted(const struct dynamic *dynamic);

/* Leaves a mark in the object's memory, which patch_is_intact() finds until it is reloaded. */
void patch_mark(struct module *module);
bool patch_is_intact(const struct module *module);

void patch_module(struct module *module);

/* Of an object that dlopen() has loaded: whether its constructors may have run before that. */
bool patch_may_be_late(const struct module *module);

/* The object has been unloaded. */
void patch_forget(struct module *module);

/* Makes part of one segment writable, or gives it back the protection that the loader chose. */
bool patch_unseal(const struct module *module, uintptr_t start, uintptr_t end);
void patch_reseal(const struct module *module, uintptr_t start, uintptr_t end);

#pragma GCC visibility push(hidden)
extern uintptr_t page_size;
#pragma GCC visibility pop

static inline uintptr_t slot_entry_stub(const struct slot *slot)
{
	return (uintptr_t)scaler_entry_stubs + (uintptr_t)(slot - slots) * ARCH_STUB_SIZE;
}
