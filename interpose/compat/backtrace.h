/* Keeping the shim's frames out of the stack traces that the program takes of itself. */
#pragma once

#include "interpose/patch/modules.h"
#include "interpose/patch/tables.h"

/* Sends a call of _Unwind_Backtrace() through a filter. backtrace() is wrapped by name. */
void backtrace_redirect(struct module *caller, struct call *call);
