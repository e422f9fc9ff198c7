/* An ELF file in memory, and the ranges of code found in it. Private to lib/symbols/. */
#pragma once

#include <elfutils/libdwfl.h>
#include <gelf.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "lib/base/vec.h"
#include "lib/symbols/symbols.h"

/* Code at the addresses that the file was linked for. */
struct range {
	uint64_t start, end;
	const char *name; /* in the image, perhaps with a version; NULL if unknown */
	char *shown;      /* the name as symbols_find gives it, made on first use */
	uint8_t rank;     /* among ranges with one start, the lowest names the code */
	bool plt;
	bool unsized; /* no end is stated, so `end` is that of its section */
};

typedef VEC(struct range) range_list;
typedef VEC(struct source_frame) frame_list;

/* A descriptor for reading, or -1 with errno, which is ENOEXEC if it is no regular file. */
int image_open_regular(const char *path, struct stat *status);

/* Maps a regular file, and keeps no descriptor. NULL with errno, which is ENOEXEC if it is no ELF.
 */
Elf *image_open(const char *path, struct stat *status);

void image_format_id(const uint8_t *id, ssize_t size, char out[BUILD_ID_TEXT_SIZE]);
void image_build_id(Elf *elf, char out[BUILD_ID_TEXT_SIZE]);

/* Whether a file's build id is the one that a recording states. */
bool image_same_build(const char *wanted, const char *found);

/* The first section of that name or type, with its header; NULL if none. */
Elf_Scn *image_section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *image_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header);

/* The separate debug file of the file at `path`, looked for beside it and under `root`; or NULL. */
Elf *image_open_debug_file(Elf *elf, const char *path, const char *root);

/* Sorts, keeps the best of each start, and leaves no stated range overlapping another. */
void ranges_settle(range_list *ranges);

void ranges_free(range_list *ranges);

/* In settled ranges, how many start at or before the address. */
size_t ranges_up_to(const range_list *ranges, uint64_t address);

/*
 * Adds the functions of .symtab; or else of .gnu_debugdata and the dynamic symbols. The result,
 * which may be NULL, holds their names until dwfl_end.
 */
Dwfl *symtab_read(Elf *elf, range_list *ranges);

/* Adds those of .dynsym, which a .symtab that was stripped in part may lack. */
void symtab_read_dynamic(Elf *elf, range_list *ranges);

/* Adds a nameless range for each section of PLT entries. */
void plt_find_sections(Elf *elf, range_list *ranges);

/* Adds PLT entries. `named` is settled, and names those that lead to the file's own IFUNCs. */
void plt_read(Elf *elf, const range_list *named, range_list *ranges);

/* Where an address lies among ranges, and the stretch around it that no bound of theirs cuts. */
struct place {
	struct range *range; /* NULL in a gap */
	uint64_t start, end;
};

/* In settled ranges. */
struct place ranges_place(const range_list *ranges, uint64_t address);

/* The functions of .eh_frame, as nameless ranges. Each is read when it is first asked for. */
struct eh_frame *eh_frame_open(Elf *elf);
struct place eh_frame_place(struct eh_frame *frames, uint64_t address);
void eh_frame_close(struct eh_frame *frames);

/* An address in the function that a well-known static probe is in, and its name; or NULL. */
const char *probes_find(Elf *elf, uint64_t *address);
