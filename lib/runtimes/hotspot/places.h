/* What is at an address in the JVM's code cache. */
#pragma once

#include "lib/formats/recording/records.h"
#include "lib/runtimes/hotspot/cpu.h"
#include "lib/runtimes/hotspot/jvm.h"

enum place_kind {
	PLACE_UNKNOWN, /* the code is gone, or cannot be read */
	PLACE_INTERPRETER,
	PLACE_COMPILED,
	PLACE_DEOPTIMIZED, /* what a frame returns to once its compiled code has been dropped */
	PLACE_ENTRY,       /* where Java returns to native code */
	PLACE_DISPATCH,    /* a stub without a frame, that picks a method and jumps to it */
	PLACE_ADAPTER,     /* moves arguments between the interpreter and compiled code */
	PLACE_STUB,
};

struct position {
	const struct runtime_function *function;
	uint32_t line;
};

struct place {
	enum place_kind kind;
	uint64_t blob, blob_size;
	uint32_t frame_size; /* with the return address; 0 if it has a frame pointer instead */
	enum shape shape;
	bool is_return;     /* a frame may be at it while its callee runs */
	uint64_t callee;    /* as cpu_follows_call gives it */
	int32_t kept_pc_at; /* PLACE_DEOPTIMIZED: where in the frame its real address is */
	enum tier tier;
	VEC(struct position) positions; /* inlined ones first; for a stub, its name */
	uint64_t round;                 /* in which it was read */
};

/* Finds the code cache. False if it is not there yet. */
bool places_find_heaps(struct jvm *jvm);

/* NULL outside the code cache. It stays as it is for the rest of the round. */
const struct place *places_get(struct jvm *jvm, uint64_t address, bool is_interrupted);

void places_forget(struct jvm *jvm);
