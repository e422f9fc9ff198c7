#include "interpose/patch/instruction.h"

#include "interpose/base/freestanding.h"

/*
 * What follows each opcode, 16 opcodes a row:
 *   .  nothing        m  ModRM                  b  a byte            B  ModRM and a byte
 *   z  2 or 4 bytes   Z  ModRM and 2 or 4       v  2, 4 or 8 bytes   w  2 bytes
 *   o  8 bytes        g  ModRM, then as `test`  p  it is a prefix    x  not decoded
 */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "xxxxxxxxxxxxxxxx"
				     "................"
				     "xxxmppppzZbBxxxx"
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "oooo....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZx.xx.bxx"
				     "mmmmxxxxmmmmmmmm"
				     "xxxbxxxxzzxbxxxx"
				     "pxpp..gg..xx..mm";

static const char two_byte_forms[] = "xmxxx.xxxxx.xmxx"
				     "mmmmmmmmmmmmmmmm"
				     "xxxxxxxxmmmmmmmm"
				     "x.xxxxxxxxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.xxxxmmmm"
				     "zzzzzzzzzzzzzzzz"
				     "mmmmmmmmmmmmmmmm"
				     "xx.mBmxxxxxmBmmm"
				     "mmxmxxmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmx";

/* Which of the 0f opcodes have a vector register in ModRM's reg (r), its rm (m), or both (v). */
static const char two_byte_vectors[] = "................"
				       "vvvvvvvv........"
				       "........vvrvmmvv"
				       "................"
				       "................"
				       "mvvvvvvvvvvvvvvv"
				       "vvvvvvvvvvvvvvrv"
				       "vvvvvvv.....vvrv"
				       "................"
				       "................"
				       "................"
				       "................"
				       "..v.rmv........."
				       "vvvvvvvmvvvvvvvv"
				       "vvvvvvvvvvvvvvvv"
				       "vvvvvvvvvvvvvvv.";

#define STRING_REGISTERS (BIT(RAX) | BIT(RCX) | BIT(RSI) | BIT(RDI))

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

/* An instruction's fields. Opcodes after 0f, 0f 38 and 0f 3a have 1, 2 and 3 in their high byte. */
struct fields {
	const uint8_t *at;
	unsigned opcode, rex;
	bool narrow, vex, has_modrm, rip_relative;
	unsigned extension;                    /* ModRM's reg field, as part of the opcode */
	uint16_t reg, rm, address, vex_source; /* sets; rm is empty for a memory operand */
	int32_t displacement;
};

static int32_t read_signed(const uint8_t *at, size_t size)
{
	int32_t value = (int8_t)*at;

	if (size == 4)
		memcpy(&value, at, size);
	return value;
}

static void read_vex(struct fields *f, uint8_t first)
{
	const uint8_t *at = f->at;
	size_t size = first == 0xc5 ? 1 : first == 0xc4 ? 2 : 3;

	f->vex = true;
	f->rex = (uint8_t)~at[0] >> 5 & (size == 1 ? REX_R : REX_R | REX_X | REX_B);
	f->vex_source = BIT((uint8_t)~at[size > 1] >> 3 & 15);
	f->opcode = (size == 1 ? 1 : at[0] & 7U) << 8 | at[size];
	f->at += size + 1;
}

static void read_opcode(struct fields *f)
{
	for (int i = 0; i < LONGEST_INSTRUCTION - 4 && one_byte_forms[*f->at] == 'p'; i++)
		f->narrow |= *f->at++ == 0x66;
	if ((*f->at & 0xf0) == 0x40)
		f->rex = *f->at++;
	f->narrow &= !(f->rex & REX_W);
	f->opcode = *f->at++;
	if (f->opcode == 0xc4 || f->opcode == 0xc5 || f->opcode == 0x62) {
		read_vex(f, f->opcode);
	} else if (f->opcode == 0x0f) {
		f->opcode = 0x100 | *f->at++;
		if (f->opcode == 0x138 || f->opcode == 0x13a)
			f->opcode = (f->opcode == 0x138 ? 0x200 : 0x300) | *f->at++;
	}
}

static uint16_t extended(const struct fields *f, unsigned number, unsigned rex_bit)
{
	return BIT((number & 7) + (f->rex & rex_bit ? 8 : 0));
}

static void read_modrm(struct fields *f)
{
	unsigned modrm = *f->at++, mode = modrm >> 6, base = modrm & 7;
	bool indexed = base == 4;

	f->has_modrm = true;
	f->extension = modrm >> 3 & 7;
	f->reg = extended(f, f->extension, REX_R);
	if (mode == 3) {
		f->rm = extended(f, base, REX_B);
		return;
	}
	if (indexed) {
		f->address = extended(f, *f->at >> 3, REX_X);
		base = *f->at++ & 7;
	}
	bool no_base = mode == 0 && base == 5;
	size_t size = no_base || mode == 2 ? 4 : mode;

	f->rip_relative = no_base && !indexed;
	f->address |= no_base ? 0 : extended(f, base, REX_B);
	f->displacement = size ? read_signed(f->at, size) : 0;
	f->at += size;
}

static char form_of(const struct fields *f)
{
	switch (f->opcode >> 8) {
	case 0:
		return f->vex ? 'x' : one_byte_forms[f->opcode];
	case 1:
		return two_byte_forms[f->opcode & 0xff];
	case 2:
		return 'm';
	case 3:
		return 'B';
	default:
		return 'x';
	}
}

static size_t immediate_size(const struct fields *f, char form)
{
	size_t full = f->narrow ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return f->rex & REX_W ? 8 : full;
	case 'w':
		return 2;
	case 'o':
		return 8;
	case 'g':
		return f->extension > 1 ? 0 : f->opcode & 1 ? full : 1;
	default:
		return 0;
	}
}

static bool within(unsigned value, unsigned first, unsigned last)
{
	return value >= first && value <= last;
}

static enum flow flow_of(const struct fields *f)
{
	unsigned op = f->opcode;

	if (within(op, 0x70, 0x7f) || op == 0xe3 || within(op, 0x180, 0x18f))
		return FLOW_BRANCH;
	if (op == 0xe9 || op == 0xeb)
		return FLOW_JUMP;
	if (op == 0xe8 || (op == 0xff && f->extension == 2))
		return FLOW_CALL;
	if (op == 0xff && f->extension == 4)
		return FLOW_COMPUTED_JUMP;
	if (op == 0xc2 || op == 0xc3)
		return FLOW_RETURN;
	return op == 0xcc || op == 0xf4 || op == 0x10b || op == 0x1b9 ? FLOW_TRAP : FLOW_ON;
}

/* Registers that an instruction reads without naming them in ModRM. */
static uint16_t implied_by(const struct fields *f)
{
	unsigned op = f->opcode;

	if (within(op, 0x50, 0x57) || within(op, 0x1c8, 0x1cf))
		return extended(f, op, REX_B);
	if (within(op, 0x90, 0x97))
		return op == 0x90 && !(f->rex & REX_B) ? 0 : extended(f, op, REX_B) | BIT(RAX);
	if ((op < 0x40 && (op & 6) == 4) || within(op, 0x98, 0xa3) || within(op, 0xa8, 0xa9) ||
	    within(op, 0x1b0, 0x1b1))
		return BIT(RAX);
	if (within(op, 0xa4, 0xaf))
		return STRING_REGISTERS;
	if ((op == 0xf6 || op == 0xf7) && f->extension >= 4)
		return BIT(RAX) | BIT(RDX);
	if (op == 0xd2 || op == 0xd3 || op == 0x1a5 || op == 0x1ad || op == 0xe3)
		return BIT(RCX);
	if (op == 0xc9)
		return BIT(RBP);
	if (op == 0x105 || op == 0x101 || op == 0x1a2 || op == 0x1c7)
		return (uint16_t) ~(BIT(RBP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15));
	return op >= 0x200 ? BIT(RAX) | BIT(RDX) | f->vex_source : 0;
}

static bool has_extension(unsigned op)
{
	return within(op, 0x80, 0x83) || op == 0x8f || within(op, 0xc0, 0xc7) ||
	       within(op, 0xd0, 0xdf) || within(op, 0xf6, 0xff) || within(op, 0x190, 0x19f) ||
	       op == 0x1ae || op == 0x1ba || op == 0x1c7;
}

static void find_reads(const struct fields *f, struct instruction *out)
{
	unsigned op = f->opcode;
	char vectors = op >> 8 == 1 ? two_byte_vectors[op & 0xff] : '.';

	if (within(op, 0x118, 0x11f)) /* prefetches, endbr64 and long nops */
		return;
	out->read = implied_by(f) | f->address;
	if (vectors != 'v' && vectors != 'r' && !has_extension(op))
		out->read |= f->reg;
	if (vectors != 'v' && vectors != 'm' && !within(op, 0xd8, 0xdf))
		out->read |= f->rm;
}

/* The instruction sets `to` from `from` and the operand's address, and reads nothing else. */
static void replaces(const struct fields *f, struct instruction *out, uint16_t to, uint16_t from)
{
	out->replaced = to;
	out->read = from | f->address;
}

/* Code that sets a register's low byte does not care what the rest holds. */
static void find_byte_moves(const struct fields *f, struct instruction *out)
{
	unsigned op = f->opcode;
	uint16_t to = 0, from = 0;

	if (within(op, 0xb0, 0xb7)) {
		to = extended(f, op, REX_B);
	} else if (op == 0xc6 || within(op, 0x190, 0x19f)) {
		to = f->rm;
	} else if (op == 0x88 || op == 0x8a) {
		to = op == 0x88 ? f->rm : f->reg;
		from = op == 0x88 ? f->reg : f->rm;
	}
	/* Without a prefix, the numbers from 4 mean ah, ch, dh and bh. */
	if (to && (f->rex || to < BIT(RSP)))
		replaces(f, out, to, from);
}

static void find_moves(const struct fields *f, struct instruction *out)
{
	unsigned op = f->opcode;

	if (op == 0x85 && f->reg == f->rm) /* a test for NULL */
		out->read = 0;
	/* Masks and elements of a vector. */
	if (op == 0x150 || op == 0x1d7 || op == 0x1c5)
		replaces(f, out, f->reg, 0);
	if (f->vex)
		return;
	find_byte_moves(f, out);
	if (op == 0x8b || op == 0x8d || op == 0x63 || op == 0x69 || op == 0x6b ||
	    (op & ~9U) == 0x1b6 || op == 0x1b8 || op == 0x1bc || op == 0x1bd)
		replaces(f, out, f->reg, f->rm);
	else if (op == 0x89 && f->rm)
		replaces(f, out, f->rm, f->reg);
	else if (op == 0xc7 || ((op == 0x31 || op == 0x33) && f->reg == f->rm))
		replaces(f, out, f->rm, 0);
	else if (within(op, 0x58, 0x5f) || within(op, 0xb8, 0xbf))
		replaces(f, out, extended(f, op, REX_B), 0);
	if ((op == 0x89 || op == 0x8b) && f->rm && (f->rex & REX_W))
		out->copied = out->read;
}

bool arch_decode(const uint8_t *code, struct instruction *out)
{
	struct fields f = { .at = code };

	read_opcode(&f);
	char form = form_of(&f);

	if (form == 'x' || form == 'p')
		return false;
	if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
		read_modrm(&f);
	size_t immediate = immediate_size(&f, form);
	const uint8_t *end = f.at + immediate;

	*out = (struct instruction){ .length = end - code, .flow = flow_of(&f) };
	find_reads(&f, out);
	find_moves(&f, out);
	if (out->flow == FLOW_BRANCH || out->flow == FLOW_JUMP)
		out->target = end + read_signed(f.at, immediate);
	if (f.opcode == 0x8d && f.rip_relative)
		out->target = end + f.displacement;
	if (out->flow == FLOW_CALL || out->flow == FLOW_COMPUTED_JUMP) {
		out->entered = f.rm;
		out->read = f.address;
	}
	return out->length <= LONGEST_INSTRUCTION;
}
