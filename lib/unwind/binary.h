/* A file of code, and whatever it offers for finding a caller. Tables are read when first needed.
 */
#pragma once

#include "lib/symbols/mapping.h"
#include "lib/unwind/cfi.h"

struct binary;
struct go_frame;

/* Opens the file at once, while it is there. One that cannot be read, or has changed, is empty. */
struct binary *binary_open(const struct mapping *mapping);
bool binary_is_empty(const struct binary *binary);

/* Copies the bytes. */
struct binary *binary_from_memory(const void *bytes, size_t size);

void binary_free(struct binary *binary);

/* The address that an offset in the file was linked for, as the rest take it. 0 if it has none. */
uint64_t binary_address(const struct binary *binary, uint64_t offset);

/* From the address to the end of what the file holds of its segment; empty if it holds none. */
struct section binary_at(const struct binary *binary, uint64_t address);

/* Whether the address is in the file's memory, which may reach further. */
bool binary_spans(const struct binary *binary, uint64_t address);

struct rule binary_rule(struct binary *binary, uint64_t address);

/* libdw's row, which has every register. NULL if there is none. Lasts as long as the code. */
const struct general_rule *binary_general_rule(struct binary *binary, uint64_t address);

bool binary_function(struct binary *binary, uint64_t address, struct extent *function);

/* As go_table_frame; false too in a file that is not Go's. */
bool binary_go_frame(struct binary *binary, uint64_t address, struct go_frame *frame);

bool binary_is_plt(struct binary *binary, uint64_t address);

/* Whether it names a loader, as a program does and few libraries do. */
bool binary_is_program(const struct binary *binary);
