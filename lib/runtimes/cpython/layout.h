/* Where each version of CPython keeps what is read. Offsets are in bytes, for 64-bit CPUs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PYTHON_OLDEST 9
#define PYTHON_NEWEST 14

/* The same in every version. */
#define OBJECT_TYPE 8
#define OBJECT_SIZE 16 /* in items; for a string, in characters */
#define BYTES_DATA 32
#define STRING_STATE 32
#define THREAD_NEXT 8
#define CODE_UNIT 2

/* A field that a version lacks is 0. */
struct layout {
	unsigned minor;
	uint16_t first_interpreter;              /* in _PyRuntime */
	uint16_t next_interpreter, first_thread; /* in a PyInterpreterState */
	struct {
		uint16_t pthread, tid;
		uint16_t frame; /* or in 3.11 and 3.12 the _PyCFrame that has it */
	} thread;
	uint16_t cframe_frame;
	struct {
		uint16_t previous, code, instruction;
		uint16_t entry; /* 3.11: is_entry. Later: owner */
		uint16_t stack_top, locals;
	} frame;
	struct {
		uint16_t flags, first_line, file, name, lines;
		uint16_t bytecode; /* to 3.10, where the pointer to a bytes object is */
		uint16_t locals, stack;
	} code;
	uint16_t ascii_data, unicode_data; /* in a compact string */
};

/* NULL for a version that is not known. */
const struct layout *layout_of(unsigned minor);

/* Whether Python calls Python within one native frame, and a code object holds its bytecode. */
static inline bool layout_inlines(const struct layout *layout)
{
	return layout->minor >= 11;
}

static inline bool layout_has_cframe(const struct layout *layout)
{
	return layout->minor == 11 || layout->minor == 12;
}
