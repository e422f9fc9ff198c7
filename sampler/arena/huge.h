/*
 * Each new process faults in every part of the arena that it touches, and unmaps those again as it
 * ends. Once a run has started many, the parts that all of them touch become huge pages, each of
 * which takes one fault and no page table.
 */
#pragma once

#include <sys/param.h>

#include "interpose/shared/arena.h"
#include "interpose/shared/huge_page.h"

/* Where blocks should begin, if there is room to spare. */
#define HUGE_BLOCKS roundup(sizeof(struct arena), ARENA_HUGE_PAGE)

struct huge {
	unsigned processes;
	unsigned made; /* a bit for each page */
	char *view;    /* room for an aligned mapping of each, or NULL */
};

void huge_note_process(struct huge *huge, struct arena *arena);

void huge_free(struct huge *huge);
