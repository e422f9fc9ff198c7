/*
 * Reads .eh_frame or .debug_frame for the three registers that nearly every step needs. libdw
 * builds and allocates the row of every register, which takes several times as long, and most
 * samples of a large program are at an address that none was at before.
 */
#pragma once

#include <stddef.h>

#include "lib/unwind/frame.h"

struct cfi;

/* Part of a file, and the address that it was linked for. */
struct section {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

struct extent {
	uint64_t start, end;
};

/* Where an .eh_frame_hdr says that .eh_frame is, or 0. */
uint64_t cfi_frames_address(struct section header);

/* Borrows the bytes. Without a `header` to search, it reads all the entries to sort them. */
struct cfi *cfi_new(struct section frames, struct section header, bool is_eh_frame);

/* Accepts NULL, as the next two do. */
void cfi_free(struct cfi *cfi);

/* The function that holds an address. False if none does. */
bool cfi_function(struct cfi *cfi, uint64_t address, struct extent *function);

/* Likewise its rule there. A RULE_GENERAL is not filled in. */
bool cfi_rule(struct cfi *cfi, uint64_t address, struct rule *rule);
