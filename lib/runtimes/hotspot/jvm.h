/* One process that runs a HotSpot JVM. Private to this folder. */
#pragma once

#include "lib/runtimes/hotspot/layout.h"

/*
 * For how many rounds a method or a call site is trusted. Its memory is reused only once it has
 * been out of use for some collections, and then hardly ever with the same thing at the same byte.
 */
#define TRUSTED_ROUNDS 32

/* A part of the code cache. A byte of the map tells how far back each segment's block begins. */
struct heap {
	uint64_t start, end, map;
	unsigned segment_bits;
};

struct jvm {
	uint64_t variables[VARIABLES]; /* their addresses, or 0 */
	struct layout layout;
	VEC(struct heap) heaps;

	/* As in the occasion. */
	struct target *target;
	struct functions *functions;
	uint64_t round;

	struct index *methods, *places; /* by address */
	size_t cached;                  /* in both */
};

static inline uint16_t jvm_short(const struct jvm *jvm, uint64_t address)
{
	uint16_t value;

	target_read(jvm->target, address, &value, sizeof(value));
	return value;
}

/* Reads a number in HotSpot's UNSIGNED5 coding, and moves past it. */
static inline uint32_t jvm_number(const struct jvm *jvm, uint64_t *address)
{
	const unsigned most_bytes = 5, bits = 6, first_continuing = 256 - (1 << bits);
	unsigned unused = jvm->layout.version >= 20; /* since when no byte is 0 */
	uint32_t sum = 0;

	for (unsigned i = 0; i < most_bytes; i++) {
		uint32_t byte = target_byte(jvm->target, (*address)++);

		sum += (byte - unused) << (bits * i);
		if (byte < first_continuing)
			break;
	}
	return sum;
}
