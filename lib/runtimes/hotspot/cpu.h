/* What the code that HotSpot generates is like on this CPU. */
#pragma once

#include "lib/runtimes/target.h"

/* The interpreter's registers, by their DWARF numbers. The first three are as a method begins. */
#if defined(__x86_64__)
#define REGISTER_METHOD 3
#define REGISTER_HELD_RETURN 0 /* while the locals are pushed */
#define REGISTER_CALLER_SP(version) 13
#define REGISTER_BYTECODE 13
#define SLOT_BYTECODE(version) ((version) == 8 ? -56L : -64L)
#elif defined(__aarch64__)
#define REGISTER_METHOD 12
#define REGISTER_HELD_RETURN 30
#define REGISTER_CALLER_SP(version) ((version) >= 20 ? 19 : 13)
#define REGISTER_BYTECODE 22
#define SLOT_BYTECODE(version) ((version) == 8 ? -56L : -72L)
#endif

/* An interpreted frame's slots, like SLOT_BYTECODE, are counted from its frame pointer. */
#define SLOT_CALLER_SP (-8L)
#define SLOT_METHOD (-24L)

/* How much of its frame a compiled method has at an instruction. */
enum shape {
	SHAPE_WHOLE,
	SHAPE_NONE,    /* the return address is as the call left it */
	SHAPE_LINKED,  /* it has only that and the caller's frame pointer */
	SHAPE_UNSAVED, /* it has its full size, but what was in registers is not stored */
	SHAPES
};

/* `complete` is the address by which the prologue has ended. */
enum shape cpu_shape(struct target *target, uint64_t address, uint64_t complete);

/* Whether a call ends at the address. `callee` is 0 unless the instructions tell it. */
bool cpu_follows_call(struct target *target, uint64_t address, uint64_t *callee);
