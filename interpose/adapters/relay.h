/* The shim's side of adapter.h: passes what the adapters learn on to the recorder. */
#pragma once

#include "interpose/adapters/adapter.h"

/* For an adapter that has just been loaded. */
const struct adapter_host *relay_open(void);

void relay_warn(const char *text);
