/* Writes the functions, lines and source files of objects to the names stream, each once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/vec.h"
#include "lib/formats/recording/records.h"

struct symbols;

struct object_offset {
	int64_t object;
	uint64_t offset;
};

struct interpreted_line {
	struct record_line record;
	int64_t function_offset, function_size;
};

/* All zeroes, but for the stream, is an empty one. */
struct object_names {
	struct stream *stream;
	VEC(struct named_object *) all;
	struct index *objects, *asked, *functions, *sources;
	VEC(struct object_offset) unlined; /* whose lines are still to be written */
	size_t lined;                      /* how many of those are done */
};

/* Takes the symbols, in place of any that the object had. */
void object_names_add(struct object_names *names, int64_t id, struct symbols *symbols);

/*
 * Writes the function there, once the object has symbols. Leaves the lines, which cost far more,
 * for later.
 */
void object_names_ask(struct object_names *names, struct object_offset at);

/* No more objects will get symbols: their offsets are written as unresolved. */
void object_names_stop_waiting(struct object_names *names);

/* Notes a source file whose record the stream has already. */
void object_names_know_source(struct object_names *names, const char *path);

/* Writes the lines of the offset that has waited longest. False if none waits. */
bool object_names_write_lines(struct object_names *names);

void object_names_write_interpreted(struct object_names *names,
				    const struct interpreted_line *line);

void object_names_free(struct object_names *names);
