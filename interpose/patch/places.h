/*
 * Searching a large object for its calls through the GOT takes long. So the recording's first
 * process to search one leaves the places that it changed in the arena, for the others.
 */
#pragma once

#include "interpose/patch/modules.h"
#include "interpose/patch/tables.h"

struct places {
	uint64_t *published; /* NULL if the list is not to be shared */
	uint32_t sum, first_page;
	struct places_page *last_page;
};

/* An empty list for the object, as bound to these slots. */
struct places places_begin(const struct module *module, const struct slot *first, size_t count);

/* Fills the list with what another process has left. False if there is none, or it is damaged. */
bool places_recall(struct places *places);

/* Calls `take` with each offset of a recalled list. */
void places_each(const struct places *places, void (*take)(uint32_t offset, void *context),
		 void *context);

/* `offset` is from the start of the object's code. */
void places_add(struct places *places, uintptr_t offset);

void places_publish(const struct places *places);
