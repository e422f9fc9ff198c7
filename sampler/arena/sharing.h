/* The recorder's side of the arena: making it, handing it out, and reading it safely. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "interpose/shared/arena.h"

struct error;
struct options;
struct timebase;

struct sharing {
	struct arena *arena;
	int memory, socket;
	int segment;      /* if there is no `memory` */
	char *session;    /* the environment entry that leads a shim here */
	const char *shim; /* its path */
	struct porter *porter;
	char name[32], token[ARENA_TOKEN_SIZE + 1];
};

int sharing_open(struct sharing *sharing, const struct options *options, const char *shim,
		 const struct timebase *base, struct error *err);

/* Accepts one that failed to open. Processes that live on keep the arena. */
void sharing_close(struct sharing *sharing);

/* Opens `socket`, in the caller's network namespace. */
int sharing_listen(struct sharing *sharing, struct error *err);
socklen_t sharing_address(const struct sharing *sharing, struct sockaddr_un *address);

/* Answers the shims that have asked for the arena. Call when the socket is readable. */
void sharing_serve(struct sharing *sharing);

/* The same at any socket. True if one was given the arena. */
bool sharing_answer(const struct sharing *sharing, int socket);

extern uint32_t arena_mapped; /* bytes, of every arena that this recorder opens */

/* The program can write anything into the arena. This is NULL unless `size` bytes lie within it. */
static inline void *arena_at(struct arena *arena, uint32_t offset, size_t size)
{
	if (offset < sizeof(*arena) || offset % sizeof(uint64_t) || offset + size > arena_mapped)
		return NULL;
	return (char *)arena + offset;
}

/* An entry whose text ends within the arena, or NULL if there is none yet. */
const struct arena_entry *arena_entry(const struct arena *arena, enum entry_kind kind, uint32_t id);

/* Returns a block to the shims. The caller has zeroed it. */
void arena_release(struct arena *arena, void *block, enum block_size size);
