/* The calls that --focus names, for trace.c. */
#pragma once

#include "interpose/arena/thread.h"

/* Before the clock of a traced frame starts, if it is focused on or is within one that is. */
void focus_enter(struct arena_thread *thread, struct arena_frame *frame, unsigned interest);

/* The calls at this frame's stack pointer are about to return. */
void focus_returning(struct arena_thread *thread, const struct arena_frame *frame);

/* A FRAME_FOCUS has ended, and is logged. */
void focus_leave(struct arena_thread *thread, const struct arena_frame *frame, uint64_t now);

/* A hot stub has counted calls within a focused one. */
void focus_note_hot(struct arena_thread *thread, uint32_t hot, uint32_t calls);

/* Learns what the shim adds to the counters. `call` makes empty calls through the slot. */
void focus_calibrate(enum counted_way way, struct slot *slot, void (*call)(int times));
