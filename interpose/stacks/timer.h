/*
 * Samples where the kernel refuses perf events. Each thread has a timer on its time in user mode,
 * which expires only as a tick interrupts the thread's own code: so never within a system call. Its
 * signal is one that glibc keeps for itself, which a program can neither catch, block nor wait for.
 * The handler runs on a stack of its own.
 */
#pragma once

#include <signal.h>

#include "interpose/patch/tables.h"

/* Once, before the first thread has a block. `least_stack` is AT_MINSIGSTKSZ, or 0. */
void timer_init(size_t least_stack);

/* In a thread that has just got its block, and at its end. */
void timer_begin_thread(struct arena_thread *thread, bool new_process);
void timer_end_thread(void);

/* Ends all of the process's timers for good, before the program does what they would disturb. */
void timer_stop(enum timer_gap why);

/* The program is about to set this action, which may be NULL. */
void timer_note_action(int number, const struct sigaction *action);

/* The program is about to make a timer with this event, which may be NULL. */
void timer_note_other(const struct sigevent *event);

/* Sends a call of sigaltstack() to a stand-in, which does not show the handler's stack. */
void timer_hide_stack(struct call *call);
