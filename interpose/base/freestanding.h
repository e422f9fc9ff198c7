/*
 * The shim's stand-ins for libc. The program may have replaced libc's functions, and they change
 * errno and vector registers. Those of <string.h> that it uses are in freestanding.c.
 */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "arch.h"

/* For large variables. They are writable only once `arena` is set; see tables.ld. */
#define LARGE __attribute__((section(".bss.large")))

/* For those that every process uses. They come first, in this order, to share a page table. */
#define LARGE_AT(rank) __attribute__((section(".bss.large." #rank)))

/* For small ones that a forked child writes. They lie on a page that it has to copy anyway. */
#define CHANGING LARGE_AT(6)

/* For a function that a forked child hardly runs. It leaves room for those it does; see tables.ld.
 */
#define SELDOM __attribute__((cold))

#define SYSCALL_(number, a, b, c, d, e, f, ...) \
	arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* SYSCALL(SYS_close, fd): returns -errno. */
#define SYSCALL(...) SYSCALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

/* The program's limit on data (ulimit -d) is its own: memory that may grow down is not counted. */
static inline bool map_blank(void *address, size_t size)
{
	return SYSCALL(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE | MAP_GROWSDOWN,
		       -1) >= 0;
}

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

static inline uint64_t load_word(const void *address)
{
	return *(const unaligned_word *)address;
}

/* Its high bits are the best. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
}

uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t size);

/* Differs once the file has been changed or replaced. */
static inline uint64_t file_hash(const struct stat *status)
{
	uint64_t hash = hash_word(hash_word(0, status->st_dev), status->st_ino);

	return hash_word(hash_word(hash, status->st_ctim.tv_sec), status->st_ctim.tv_nsec);
}

/* What follows the prefix, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);

const char *text_base_name(const char *path);

/* As fnmatch() with no flags and no character classes. */
bool text_matches(const char *glob, const char *text);

/* The name in the source: glibc's headers turn strtol into __isoc23_strtol, and so on. */
const char *text_source_name(const char *symbol);

/* By either name. */
bool text_matches_symbol(const char *glob, const char *symbol);

/* Text being put together in a buffer. It always ends in a NUL. */
struct builder {
	char *text;
	size_t size, used;
	bool overflowed;
};

#define BUILDER_OVER(buffer) ((struct builder){ .text = (buffer), .size = sizeof(buffer) })

void builder_add_bytes(struct builder *builder, const char *bytes, size_t count);
void builder_add(struct builder *builder, const char *text);
void builder_add_number(struct builder *builder, uint32_t number);

/* The value of the leading decimal digits. */
uint32_t text_number(const char *text);

/* Zeroes a LARGE array, and gives back its pages. */
void wipe(void *array, size_t size);
