/*
 * Finds the functions that samples and call sites fell in, in a thread of its own, and writes
 * them to the names stream within a second. Their source lines follow when a CPU is spare, or at
 * the end. Call it from one thread.
 */
#pragma once

#include <stdint.h>

struct error;
struct interpreted_line;
struct mapping;
struct namer;
struct record_jit_code;

int namer_start(int folder_fd, struct namer **out, struct error *err);

/* For a recording that is read as it grows: lines get a little of a CPU even if none is spare. */
void namer_expect_no_end(struct namer *namer);

/*
 * Maps an object's file now, so that it may be deleted later. On failure err says why, and the
 * object's functions go unnamed unless a later call succeeds.
 */
int namer_object(struct namer *namer, int64_t id, const struct mapping *mapping, struct error *err);

/*
 * Asks for the function and the lines at an offset in an object's file; for a return address, give
 * the byte before it. For OBJECT_KERNEL give an address. Cheap enough for every sample.
 */
void namer_offset(struct namer *namer, int64_t object, uint64_t offset);

/* Adds JIT code to the stream. Copies it. */
void namer_code(struct namer *namer, const struct record_jit_code *code);

/* Likewise a line of interpreted code, with its function and its file. */
void namer_interpreted(struct namer *namer, const struct interpreted_line *line);

/* Has the thread start on what was asked. It would within half a second anyway. */
void namer_wake(struct namer *namer);

/* Writes what is left, and frees. Fails if the stream could not be written. Accepts NULL. */
int namer_finish(struct namer *namer, struct error *err);
