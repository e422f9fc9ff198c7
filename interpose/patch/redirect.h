/*
 * Calls through GLOB_DAT words. Such a word is also the function's address and must not change, so
 * the instructions that call through it are changed.
 */
#pragma once

#include "interpose/patch/patch.h"

/* The slots are in order of `home`, which is that word. It sets each `home` anew. */
void redirect_calls(struct module *module, struct slot *first, size_t count);

#pragma GCC visibility push(hidden)
/*
 * Not 0 while a process is being joined, and so the code may be running. A search is cut short when
 * the clock passes it, which leaves the object's `searched` set.
 */
extern uint64_t redirect_deadline;
#pragma GCC visibility pop

void redirect_resume(struct module *module);

/* In arch/. Where the loader has made a PLT entry bypass its GOT word, undoes that. */
void arch_restore_plt(const struct module *module, const ElfW(Rela) * relocation, uintptr_t target);

/* ---- For arch/. */

struct redirection {
	struct module *module;
	struct slot *slots;
	size_t count;
	bool unsealed, failed;
	bool recalled;        /* the places are from a process that has proved them */
	uintptr_t start, end; /* of the segment in hand */
	uintptr_t place;      /* in hand, likewise: arch_search() of this one byte finds it again */
	size_t changed;
};

/* In arch/. Changes the calls in this range, as far as it lies in the segment. */
void arch_search(struct redirection *r, uintptr_t from, uintptr_t to);

/* In arch/. Sets each slot's `home`. */
void arch_finish_search(struct redirection *r);

/* The slot of a GOT word, or NULL. */
struct slot *redirect_slot_for(const struct redirection *r, uintptr_t word);

/* Whether the address is within 2 GiB of all the object's code. */
bool redirect_reaches(const struct module *module, uintptr_t address);

/* Notes that some calls through the slot's word stay as they are. */
void redirect_give_up(const struct redirection *r, const struct slot *slot);

/* As follow_register(), of the slot's word. Gives up if that may be called and used otherwise. */
bool redirect_is_only_called(const struct redirection *r, const struct slot *slot,
			     const uint8_t *next, unsigned reg);

/* Makes the code writable, and maps the object's near_page if it needs one. False if refused. */
bool redirect_prepare(struct redirection *r, size_t near_bytes);
