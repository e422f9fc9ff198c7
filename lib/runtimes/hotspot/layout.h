/*
 * Where a HotSpot JVM keeps what. Each build describes its own structures for debuggers, in the
 * VMStructs tables, which its constructors complete. So they are read from the process.
 */
#pragma once

#include "lib/runtimes/hotspot/hotspot.h"

extern const char *const variable_names[VARIABLES];

/* Each is a field's offset, a static field's address, or a type's size. */
struct layout {
	uint64_t version_at, heaps_at, entry_return_at, flags_at, n_flags_at;
	uint64_t flag_size, flag_name, flag_value;
	uint64_t array_length, array_items;
	uint64_t heap_memory, heap_map, heap_shift, space_start, space_end;
	uint64_t block_size, block_is_used;
	uint64_t blob_name, blob_size, blob_complete, blob_frame_words;
	uint64_t nmethod_method, nmethod_level, nmethod_original_pc, nmethod_pcs;
	uint64_t pc_size, pc_offset, pc_scope;
	uint64_t method_constant, constant_size, constant_pool, constant_flags, constant_name,
		constant_code_size;
	uint64_t pool_size, pool_length, pool_class, class_name, symbol_length, symbol_text;

	uint64_t only_heap_at; /* in 8, in place of heaps_at */
	uint64_t class_file;   /* until 11 */
	uint64_t pool_file;    /* later */

	/* An nmethod's parts. From 11 to 21 it has pointers to some; in 25 most are elsewhere. */
	uint64_t blob_code, nmethod_scopes, nmethod_pcs_end, nmethod_metadata, nmethod_deopt,
		nmethod_handle_deopt;
	uint64_t blob_code_offset, blob_mutable, blob_relocations_size, nmethod_immutable,
		nmethod_scopes_offset, nmethod_deopt_offset, nmethod_handle_deopt_offset;

	int version; /* 0 if even that is unknown */
};

/* False unless the version is one that can be read, and the tables have all that it should. */
bool layout_read(struct layout *layout, struct target *target, const uint64_t variables[VARIABLES]);

/* The address of an -XX flag's value; or 0. */
uint64_t layout_find_flag(const struct layout *layout, struct target *target, const char *name);

/* A C string, cut to fit; "" if it cannot be read. */
void layout_read_text(struct target *target, uint64_t address, char *out, size_t size);
