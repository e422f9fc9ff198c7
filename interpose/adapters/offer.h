/* Brings an adapter into a program, once that has loaded its runtime and begins to use it. */
#pragma once

#include "interpose/patch/modules.h"
#include "interpose/timing/roles.h"

/* For each new object, before it is patched: finds whether it is a runtime, or an adapter. */
void offer_consider(struct module *module);

/* For a call from or to a runtime. `callee` may be NULL. */
enum duty offer_duty(const struct module *caller, const struct module *callee, const char *symbol);

/* Before a call with one of those duties. */
void offer_prepare(struct slot *slot, struct call *call);
