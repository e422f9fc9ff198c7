/* The ways to the recorder: its /proc entry, its socket, or a door (see shared/door.h). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "interpose/base/freestanding.h"

/* Takes the value of ARENA_VARIABLE. False if it is malformed. */
bool reach_begin(const char *session);

/* Whether that is the value that it last took. */
bool reach_is_session(const char *session);

/* "" if this program was not handed the shim. */
const char *reach_token(void);

/* The id of the arena's System V segment, or -1 if the arena is a memfd. */
long reach_segment(void);

/* A descriptor of the memfd, or a negative number. */
long reach_open_arena(void);

/* A seccomp filter would end this program, and those that it starts, for using a socket. */
void reach_forbid_sockets(void);

/* Before an exec: whether the next program can get the arena. Sets `door` if it needs one. */
bool reach_prepare(uint32_t *door);

/* After that: a descriptor of the shim's file that is open across exec, or a negative number. */
long reach_open_shim(uint32_t door);

/*
 * Has the recorder open a file that was just loaded, if it may be deleted at once, as a library
 * that is unpacked is, or lies in a container.
 */
void reach_show_file(const char *path);

/* 0 if there is no such file. */
uint64_t reach_inode(const char *path);

/* Adds ARENA_VARIABLE's entry for the next program, of under REACH_ENTRY_SIZE bytes. */
void reach_add_entry(struct builder *builder, uint32_t door);

#define REACH_ENTRY_SIZE 160
