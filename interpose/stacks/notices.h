/* Tells the recorder what it needs for unwinding. Lock-free. */
#pragma once

#include "interpose/patch/modules.h"

/* A stub's return_address has been set. */
void notice_stub(const uintptr_t *word);

/* These tell only a recorder that has no perf events. */
void notice_exec(void);
void notice_first_thread(int32_t parent); /* of a process, which may have been forked */
void notice_module(const struct module *module);
void notice_vdso(uintptr_t address);
