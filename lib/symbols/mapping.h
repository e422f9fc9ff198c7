/*
 * Finds the file that a running process has mapped. Its path may be of no use here: the process may
 * be in a container or a chroot, and the file may be deleted, replaced or a memfd.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <sys/stat.h>

struct mapping {
	const char *path;     /* as the process knows it */
	const char *build_id; /* in hex, or "" */
	uint64_t inode;       /* identifies a file that has no build id; 0 if unknown */
	uint32_t pid;         /* 0 if unknown */
	uint64_t start;       /* an address in the map */
};

/* Where a file was found. Both strings are the caller's to free. */
struct mapping_source {
	char *path; /* may lead through /proc, and so last only while the process does */
	char *root; /* what to put before the process's other paths; "" if they hold here */
	struct stat status;
};

/*
 * Maps that very file, never another at its path, for the caller to elf_end.
 * NULL if it is out of reach, or no ELF file.
 * `source` may be NULL. Safe in any thread.
 */
Elf *mapping_open(const struct mapping *mapping, struct mapping_source *source);

/*
 * Has mapping_open remember a file that a process has just loaded, in case the file or the process
 * is gone by then. `its_fd` is the process's descriptor. Only the latest few are kept, and kept
 * open.
 */
void mapping_keep(uint32_t pid, int its_fd);

/* A process's mapping_source.root, for the caller to free; "" if it has ended. */
char *mapping_root(uint32_t pid);

/* The length of a path without the " (deleted)" that the kernel may have added. */
size_t mapping_name_length(const char *path);

/* Whether a running process still has the file loaded whose code was mapped at an address. */
bool mapping_is_loaded(uint32_t pid, uint64_t address, const char *path);

/*
 * If the anonymous memory at an address of a running process stands in for the code of a loaded
 * file: that file's path, for the caller to free, and the offset in it. Otherwise NULL.
 */
char *mapping_moved_from(uint32_t pid, uint64_t address, uint64_t *offset);

/*
 * The link beside the file that it was most likely loaded by: its soname, or the name of the
 * process. For the caller to free; NULL if there is none.
 */
char *mapping_link_name(const struct mapping *mapping);
