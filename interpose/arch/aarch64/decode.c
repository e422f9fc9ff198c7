/* Which general registers an A64 instruction reads and replaces, by its class of encoding. */
#include "interpose/patch/follow.h"

/* Most instructions name their registers in the same places. */
#define RD(word) BIT((word)&31)
#define RN(word) BIT((word) >> 5 & 31)
#define RA(word) BIT((word) >> 10 & 31)
#define RM(word) BIT((word) >> 16 & 31)

static bool is(uint32_t word, uint32_t mask, uint32_t value)
{
	return (word & mask) == value;
}

static void decode_immediate(uint32_t word, struct instruction *out)
{
	out->replaced = RD(word);
	if (is(word, 0x7f800000, 0x72800000)) /* movk */
		out->read = RD(word);
	else if (is(word, 0x7f800000, 0x33000000)) /* bfm */
		out->read = RD(word) | RN(word);
	else if (is(word, 0x1f800000, 0x13800000)) /* extr */
		out->read = RN(word) | RM(word);
	else if (is(word, 0xfffffc1f, 0xf100001f)) /* a test for NULL */
		out->read = 0;
	else if (!is(word, 0x1f000000, 0x10000000) && !is(word, 0x1f800000, 0x12800000))
		out->read = RN(word); /* all but adr, adrp, movz and movn */
}

static void decode_register(uint32_t word, struct instruction *out)
{
	out->replaced = RD(word);
	out->read = RN(word) | RM(word);
	if (is(word, 0xffe0ffe0, 0xaa0003e0)) { /* mov */
		out->copied = RM(word);
	} else if (is(word, 0x1f000000, 0x1b000000)) { /* multiply and add */
		out->read |= RA(word);
	} else if (is(word, 0x5fe00000,
		      0x5ac00000)) { /* one source; those that sign also read Rd */
		out->read = RN(word) | (word & 1U << 16 ? RD(word) : 0);
	} else if (is(word, 0x1fe00000, 0x1a400000)) { /* ccmp */
		out->replaced = 0;
		out->read = RN(word) | (word & 1U << 11 ? 0 : RM(word));
	} else if (is(word, 0x1fe00000, 0x1a000000) && (word & 0xfc00)) { /* sets only flags */
		out->replaced = 0;
	}
}

static void decode_memory(uint32_t word, struct instruction *out)
{
	bool general = !(word & 1U << 26);
	register_set data = general ? RD(word) : 0;
	bool loads = word & 1U << 22;

	out->read = RN(word);
	if (is(word, 0x3b000000, 0x18000000)) { /* from a literal */
		out->read = 0;
		out->replaced = word >> 30 == 3 ? 0 : data;
		return;
	}
	if (is(word, 0x3a000000, 0x28000000)) { /* a pair */
		data |= general ? RA(word) : 0;
	} else if (is(word, 0x3b200c00, 0x38200800)) { /* a register as the offset */
		out->read |= RM(word);
		loads = word & 3U << 22;
	} else if (is(word, 0x3b000000, 0x39000000) || is(word, 0x3b200000, 0x38000000)) {
		loads = word & 3U << 22;
	} else if (!is(word, 0x3fbffc00, 0x089ffc00)) { /* all the rest but ldar and stlr */
		out->read |= data | RM(word) | (general ? RA(word) : 0);
		return;
	}
	if (is(word, 0xfcc00000, 0xf8800000)) /* prfm */
		return;
	if (loads)
		out->replaced = data;
	else
		out->read |= data;
}

static void decode_vector(uint32_t word, struct instruction *out)
{
	if (is(word, 0x5f20fc00, 0x1e200000) || is(word, 0x5f200000, 0x1e000000)) {
		unsigned conversion = word >> 16 & 7;

		if (conversion == 2 || conversion == 3 || conversion == 7)
			out->read = RN(word);
		else
			out->replaced = RD(word);
	} else if (is(word, 0xbfe0ec00, 0x0e002c00)) { /* smov, umov */
		out->replaced = RD(word);
	} else if (is(word, 0xbfe0ec00, 0x0e000c00)) { /* dup, ins */
		out->read = RN(word);
	}
}

/* `bits` bits from `low` up are a signed number of instructions. */
static const uint8_t *target_of(const uint8_t *code, uint32_t word, int low, int bits)
{
	return code + 4 * (ptrdiff_t)((int32_t)(word << (32 - low - bits)) >> (32 - bits));
}

static void decode_branch(const uint8_t *code, uint32_t word, struct instruction *out)
{
	if (is(word, 0x7c000000, 0x14000000)) {
		out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		out->target = target_of(code, word, 0, 26);
	} else if (is(word, 0x7e000000, 0x34000000) || is(word, 0xff000000, 0x54000000)) {
		out->flow = FLOW_BRANCH; /* cbz, which is a test for NULL, or b.cond */
		out->target = target_of(code, word, 5, 19);
	} else if (is(word, 0x7e000000, 0x36000000)) { /* tbz */
		out->flow = FLOW_BRANCH;
		out->target = target_of(code, word, 5, 14);
		out->read = RD(word);
	} else if (is(word, 0xfedff000, 0xd61f0000)) { /* br, blr */
		out->flow = word & 1U << 21 ? FLOW_CALL : FLOW_COMPUTED_JUMP;
		out->entered = RN(word);
	} else if (is(word, 0xfe000000, 0xd6000000)) {
		out->flow = FLOW_RETURN;
	} else if (is(word, 0xffe0001f, 0xd4200000)) { /* brk */
		out->flow = FLOW_TRAP;
	} else if (is(word, 0xff000000, 0xd4000000)) { /* svc */
		out->read = ARGUMENTS;
	} else if (word & 1U << 21) { /* mrs */
		out->replaced = RD(word);
	} else {
		out->read = RD(word);
	}
}

bool arch_decode(const uint8_t *code, struct instruction *out)
{
	uint32_t word = (uint32_t)word_at(code);

	*out = (struct instruction){ .length = 4 };
	if (is(word, 0x1c000000, 0x10000000))
		decode_immediate(word, out);
	else if (is(word, 0x1c000000, 0x14000000))
		decode_branch(code, word, out);
	else if (is(word, 0x0a000000, 0x08000000))
		decode_memory(word, out);
	else if (is(word, 0x0e000000, 0x0a000000))
		decode_register(word, out);
	else if (is(word, 0x0e000000, 0x0e000000))
		decode_vector(word, out);
	else if (is(word, 0x1e000000, 0x04000000)) /* SVE */
		out->read = RD(word) | RN(word) | RM(word);
	else if (word >> 16 == 0) /* udf */
		out->flow = FLOW_TRAP;
	else
		return false;
	return true;
}

/*
 * Jump tables take many forms here. But a case that the code before it does not run into follows
 * a jump or a return.
 */
bool arch_add_cases(struct search *search, register_set holding)
{
	struct instruction instruction;

	for (const uint8_t *at = search->start; at + 4 < search->end; at += 4)
		if (arch_decode(at, &instruction) && instruction.flow != FLOW_ON &&
		    instruction.flow != FLOW_BRANCH && instruction.flow != FLOW_CALL)
			follow_add_path(search, at + 4, holding);
	search->steps += (search->end - search->start) / 16;
	return true;
}
