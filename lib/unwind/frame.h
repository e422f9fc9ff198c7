/* A frame's registers, and the rule that gives its caller's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Registers go by their DWARF numbers. */
#if defined(__x86_64__)
#define REGISTER_COUNT 17
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_RETURN 16
#define REGISTERS_PRESERVED 0xf048U /* by a call: rbx, rbp, and r12 to r15 */
#define HAS_LINK_REGISTER false
#elif defined(__aarch64__)
#define REGISTER_COUNT 32
#define REGISTER_FP 29
#define REGISTER_RETURN 30
#define REGISTER_SP 31
#define REGISTERS_PRESERVED 0x3ff80000U /* x19 to x29 */
#define HAS_LINK_REGISTER true
#endif

#define REGISTER_BIT(number) (1U << (number))
#define WORD_SIZE 8

struct frame {
	uint64_t pc;
	bool interrupted; /* pc is the next instruction to run, and not a return address */
	uint32_t known;   /* a bit for each register */
	uint64_t registers[REGISTER_COUNT];
};

enum rule_kind {
	RULE_UNKNOWN, /* the caller cannot be found */
	RULE_ROOT,    /* there is no caller */
	RULE_FROM_SP, /* the canonical frame address (CFA) is a register plus `cfa` */
	RULE_FROM_FP,
	RULE_GUESS,   /* no table covers the code, so the frame pointer is taken on trust */
	RULE_GENERAL, /* only libdw's full row describes it */
	RULE_SWITCH,  /* Go moves to another stack here, and leaves the frame pointer in the old */
	RULE_SIGNAL,  /* arm64's return from a handler, which has no table */
};

struct general_rule;

struct rule {
	uint8_t kind;
	union {
		struct {
			int32_t cfa;
			/* From the CFA. 0: the value is still in its register. */
			int32_t return_slot, fp_slot;
		};
		const struct general_rule *general;
	} __attribute__((packed, aligned(4)));
};

/* An address within the instruction that the frame is at. A call may end its function. */
static inline uint64_t frame_code(const struct frame *frame)
{
	return frame->pc - !frame->interrupted;
}

/* A return address may be signed. Other addresses pass unchanged. */
static inline uint64_t without_signature(uint64_t address)
{
#ifdef __aarch64__
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link)); /* xpaclri */
	return link;
#else
	return address;
#endif
}
