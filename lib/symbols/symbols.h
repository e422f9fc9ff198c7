/* The functions and source lines of one ELF file, by file offset. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/symbols/source.h"

struct error;
struct mapping;
struct symbols;

struct symbol {
	uint64_t offset, size; /* in the file */
	const char *name;      /* as linked, without a version; lasts until symbols_close */
};

/*
 * Maps the file, so that it may then be deleted or replaced; tables are read at the first lookup.
 * Fails if build_id (hex, or "" for any) is not the file's. The path "[vdso]" is this kernel's.
 */
int symbols_open(const char *path, const char *build_id, struct symbols **out, struct error *err);

/* The same for a file that a running process has mapped, wherever mapping_open finds it. */
int symbols_open_mapping(const struct mapping *mapping, struct symbols **out, struct error *err);

/* The same for an ELF image, which it copies. NULL if the bytes are none. */
struct symbols *symbols_from_memory(const void *bytes, size_t size);

/* Accepts NULL. */
void symbols_close(struct symbols *symbols);

/*
 * The function that holds the offset, if any. A PLT entry is named "memcpy@plt". A function that
 * has unwind information but no symbol is named by where it starts in the file: "fn@0x1a40".
 */
bool symbols_find(struct symbols *symbols, uint64_t offset, struct symbol *out);

struct source_frame {
	const char *function; /* as linked, or else qualified; "" if unknown */
	const char *file;     /* as source_path spells it; "" if unknown */
	uint32_t line;        /* of the code, or of the inlined call in it; 0 if unknown */
};

/*
 * How many frames are at the offset: 0 without line information. They are innermost first, and the
 * last, which was not inlined, has the name that symbols_find gives if there is a symbol. For a
 * return address, ask for the byte before it. The array lasts until the next call, and its strings
 * until symbols_close.
 */
size_t symbols_frames(struct symbols *symbols, uint64_t offset, const struct source_frame **out);

/* A frame's file as the object's process sees it, and whether it is newer than the object. */
struct source_state symbols_source(const struct symbols *symbols, const char *path, bool *newer);

/* Whether a name is one like "fn@0x1a40". */
bool symbols_is_nameless(const char *name);

enum symbols_detail {
	SYMBOLS_NONE,
	SYMBOLS_EXPORTED, /* it was stripped */
	SYMBOLS_ALL_NAMES,
	SYMBOLS_LINES,
};

/* What can be told of the file. Reads its tables. */
enum symbols_detail symbols_detail(struct symbols *symbols);

/* Gives the path, for the caller to free, of a debug file with this build id; or NULL. */
typedef char *symbols_finder(const char *build_id, void *context);

/* Before any lookup, asks for the debug files that this machine lacks. */
void symbols_complete(struct symbols *symbols, symbols_finder *find, void *context);

/* Whether the file was overwritten in place since it was opened, so that lookups would be wrong. */
bool symbols_stale(const struct symbols *symbols);

/* Room for a build id in hex. One of more than 20 bytes is cut to 20, as perf cuts it. */
#define BUILD_ID_TEXT_SIZE 41

/* A file's build id in hex; "" if it has none or cannot be read. Safe in any thread. */
void symbols_build_id(const char *path, char out[BUILD_ID_TEXT_SIZE]);

struct symbols_contents {
	char build_id[BUILD_ID_TEXT_SIZE];
	bool has_code, has_symtab, has_dwarf;
};

/* What a file holds; all zeroes if it is no ELF file. */
struct symbols_contents symbols_contents(const char *path);
