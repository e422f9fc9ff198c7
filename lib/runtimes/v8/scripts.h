/* A function's name, file and lines. V8 itself counts in characters from the start of a script. */
#pragma once

#include "lib/runtimes/v8/heap.h"

struct script {
	char *file;
	int32_t lines_before;
	VEC(uint32_t) line_starts; /* none if its source cannot be read */
};

/* All zeroes is an empty one. */
struct scripts {
	struct index *by_key;
	size_t bytes; /* that they take */
};

void scripts_free(struct scripts *scripts);

/* 0 if it is unknown. */
uint32_t script_line(const struct script *script, int64_t position);

struct js_function {
	const struct runtime_function *function; /* NULL if it cannot be read */
	const struct script *script;             /* until scripts_free */
};

/* Of a SharedFunctionInfo. */
struct js_function scripts_function(struct scripts *scripts, const struct heap *heap,
				    uint64_t shared);

/* An entry of a table of source positions. Begin with all zeroes. */
struct source_entry {
	int64_t offset; /* in the code, where it begins to hold */
	uint64_t packed;
};

bool source_entry_next(const struct heap *heap, struct cursor *table, struct source_entry *entry);

/* The two parts of a packed position: -1 stands for none, and for the outermost function. */
int64_t source_position(uint64_t packed);
int32_t source_inlining(uint64_t packed);

/* The table of a bytecode array. */
struct heap_bytes source_table(const struct heap *heap, uint64_t bytecode);
