/*
 * Taking the stubs out of a patched object, and putting them back. It keeps its slots throughout,
 * since any thread may be on its way through one. Only with the loader's list locked.
 */
#pragma once

#include "interpose/patch/modules.h"

/*
 * Each GOT word and relocation gets the value that it would have had. An instruction that was
 * changed stays so: the word that it goes through then holds the function, which costs the same.
 */
void restore_module(struct module *module);

/* Leaves each slot as if it had just been patched. */
void restore_stubs(struct module *module);
