/* The places and values that exact.S uses, beyond those of tables.h. redirect.c checks them. */
#pragma once

#define LOCAL_THREAD 16
#define LOCAL_BUSY 24
#define SLOT_TARGET 8
#define SLOT_EDGE 32
#define SLOT_MODE 40
#define SLOT_ROLE 41
#define ARENA_RECORDER 64
#define ARENA_LOGGED 88
#define ARENA_TIMED_COSTS 144
#define THREAD_SHORTCUTS 128
#define THREAD_CONTEXT 264
#define THREAD_SINCE 272
#define THREAD_OVERHEAD 288
#define THREAD_ACTIVE 336
#define FRAME_CELL 24
#define FRAME_SLOT 28
#define FRAME_EDGE 32
#define FRAME_OVERHEAD 40
#define CELL_COUNT 8
#define CELL_TIMED 16
#define CELL_TOTAL 24
#define CELL_CONTEXT 32
#define CELL_OVERHEAD 48
#define CELL_LONGEST 72
#define SHORTCUT_CELL 8
#define SHORTCUT_STUB 12
#define SHORTCUT_FLAGS 14
#define SHORTCUT_SIZE 16

#define IN_ARENA 0x1fffffff
#define IN_ACTIVE 63
#define PAUSE_BITS 0xc0000000
#define KEY_EDGE_SHIFT 46
#define IS_WHOLE 2
#define IS_WRAPPED 2048
#define NEEDS_CONSULTING 4104
#define TIMED_MODE 3
#define FIRST_WRAPPED_ROLE 2
#define LAST_PLAIN_ROLE 3
#define UNLOCK_ROLE 5
#define MUTEX_ROLE 7

#ifndef __ASSEMBLER__

#include "interpose/timing/pause.h"
#include "interpose/timing/roles.h"
#include "interpose/timing/shortcuts.h"

#define IS_AT(type, field, place) _Static_assert(offsetof(struct type, field) == (place), #field)

IS_AT(local, thread, LOCAL_THREAD);
IS_AT(local, busy, LOCAL_BUSY);
IS_AT(slot, target, SLOT_TARGET);
IS_AT(slot, edge, SLOT_EDGE);
IS_AT(slot, mode, SLOT_MODE);
IS_AT(slot, role, SLOT_ROLE);
IS_AT(arena, recorder, ARENA_RECORDER);
IS_AT(arena, settings.logged, ARENA_LOGGED);
IS_AT(arena, costs.timed, ARENA_TIMED_COSTS);
IS_AT(arena_thread, shortcuts, THREAD_SHORTCUTS);
IS_AT(arena_thread, context, THREAD_CONTEXT);
IS_AT(arena_thread, since, THREAD_SINCE);
IS_AT(arena_thread, overhead, THREAD_OVERHEAD);
IS_AT(arena_thread, active, THREAD_ACTIVE);
IS_AT(arena_frame, cell, FRAME_CELL);
IS_AT(arena_frame, slot, FRAME_SLOT);
IS_AT(arena_frame, edge, FRAME_EDGE);
IS_AT(arena_frame, overhead, FRAME_OVERHEAD);
IS_AT(arena_cell, count, CELL_COUNT);
IS_AT(arena_cell, timed, CELL_TIMED);
IS_AT(arena_cell, total, CELL_TOTAL);
IS_AT(arena_cell, context, CELL_CONTEXT);
IS_AT(arena_cell, overhead, CELL_OVERHEAD);
IS_AT(arena_cell, longest, CELL_LONGEST);
IS_AT(shortcut, cell, SHORTCUT_CELL);
IS_AT(shortcut, stub, SHORTCUT_STUB);
IS_AT(shortcut, flags, SHORTCUT_FLAGS);

_Static_assert(IN_ARENA + 1 == ARENA_SIZE && IN_ACTIVE + 1 == ACTIVE_BUCKETS, "");
_Static_assert(PAUSE_BITS == ~(uint32_t)FUTEX_TID_MASK, "");
_Static_assert(1ULL << (64 - KEY_EDGE_SHIFT) == ARENA_MAX_IDS && SHORTCUTS == 256, "");
_Static_assert(sizeof(struct shortcut) == SHORTCUT_SIZE, "");
_Static_assert(IS_WHOLE == FRAME_WHOLE && IS_WRAPPED == FRAME_WRAPPED, "");
_Static_assert(NEEDS_CONSULTING == (FRAME_PROVISIONAL | FRAME_TRACED), "");
_Static_assert(sizeof(struct timed_cost) == (size_t)2 * (IS_WRAPPED >> 8), "");
_Static_assert(FIRST_WRAPPED_ROLE == ROLE_LOCATION && LAST_PLAIN_ROLE == ROLE_LEAF, "");
_Static_assert(UNLOCK_ROLE == ROLE_UNLOCK && MUTEX_ROLE == ROLE_MUTEX && TIMED_MODE == SLOT_TIMED,
	       "");

#endif
