/*
 * PLT entries have no symbols, and each linker lays them out differently. So we decode the jump
 * of each entry, and take the name from the relocation of the GOT slot that it jumps through.
 */
#include <limits.h>
#include <sys/param.h>

#include "lib/base/cursor.h"
#include "lib/base/util.h"
#include "lib/symbols/image.h"

struct slot {
	uint64_t address;
	const char *name;
};

typedef VEC(struct slot) slot_list;

struct machine {
	uint16_t id;
	uint32_t jump_slot, glob_dat, irelative;
	unsigned alignment, entry_size_max;
	/* The slot that an entry at this address jumps through; 0 if no entry starts here. */
	uint64_t (*slot_of)(struct cursor code, uint64_t address);
};

static bool skip(struct cursor *code, const char *opcode)
{
	size_t size = strlen(opcode);

	return code->left >= size && memcmp(code->at, opcode, size) == 0 && cursor_take(code, size);
}

static uint64_t x86_64_slot_of(struct cursor code, uint64_t address)
{
	const uint8_t *start = code.at;

	skip(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (skip(&code, "\x41\xbb"))     /* mov $index, %r11d */
		cursor_u32(&code);
	skip(&code, "\xf2");          /* bnd */
	if (!skip(&code, "\xff\x25")) /* jmp *displacement(%rip) */
		return 0;

	int64_t displacement = (int32_t)cursor_u32(&code);

	return address + (code.at - start) + displacement;
}

static uint64_t aarch64_slot_of(struct cursor code, uint64_t address)
{
	if (skip(&code, "\x5f\x24\x03\xd5")) /* bti c */
		address += sizeof(uint32_t);

	uint32_t adrp = cursor_u32(&code), ldr = cursor_u32(&code);

	/* adrp x16, page; ldr x17, [x16, offset] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;

	int64_t pages = ((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3)) ^ 0x100000;

	return (address & ~0xfffULL) + (pages - 0x100000) * 0x1000 + (ldr >> 10 & 0xfff) * 8ULL;
}

static const struct machine machines[] = {
	{ EM_X86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE, 8, 16,
	  x86_64_slot_of },
	{ EM_AARCH64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE, 8, 24,
	  aarch64_slot_of },
};

static const char *name_at(const range_list *ranges, uint64_t address)
{
	size_t count = ranges_up_to(ranges, address);

	return count && ranges->at[count - 1].start == address ? ranges->at[count - 1].name : NULL;
}

/* How many relocations at the start of .rela.dyn name no symbol: megabytes, in a large library. */
static int count_relative(Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *table = elf_getdata(image_section_of_type(elf, SHT_DYNAMIC, &header), NULL);
	GElf_Dyn entry;

	for (int i = 0; table && gelf_getdyn(table, i, &entry); i++)
		if (entry.d_tag == DT_RELACOUNT)
			return (int)MIN(entry.d_un.d_val, INT_MAX);
	return 0;
}

static void read_slots(Elf *elf, const struct machine *machine, const char *section, int first,
		       const range_list *ranges, slot_list *slots)
{
	GElf_Shdr header, dynsym;
	Elf_Data *table = elf_getdata(image_section_named(elf, section, &header), NULL);
	Elf_Data *symbols = elf_getdata(image_section_of_type(elf, SHT_DYNSYM, &dynsym), NULL);
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = first; table && gelf_getrela(table, i, &relocation); i++) {
		uint32_t type = GELF_R_TYPE(relocation.r_info);
		const char *name = NULL;

		if (type == machine->irelative)
			name = name_at(ranges, relocation.r_addend);
		else if ((type == machine->jump_slot || type == machine->glob_dat) && symbols &&
			 gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			name = elf_strptr(elf, dynsym.sh_link, symbol.st_name);
		if (name && *name)
			*vec_add(slots) = (struct slot){ relocation.r_offset, name };
	}
}

static int compare_slots(const void *left, const void *right)
{
	const struct slot *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

static void read_entries(Elf *elf, const struct machine *machine, const char *section,
			 const slot_list *slots, range_list *ranges)
{
	GElf_Shdr header;
	Elf_Data *code = elf_rawdata(image_section_named(elf, section, &header), NULL);
	uint64_t end = code && code->d_buf ? code->d_size : 0;

	/* Backwards, since an entry ends where the next begins. */
	for (uint64_t at = end - end % machine->alignment; at;) {
		at -= machine->alignment;

		struct cursor entry = cursor_over((const char *)code->d_buf + at, end - at);
		struct slot key = { .address = machine->slot_of(entry, header.sh_addr + at) };

		if (!key.address)
			continue;

		const struct slot *slot =
			bsearch(&key, slots->at, slots->n, sizeof(key), compare_slots);
		uint64_t size = MIN(end - at, machine->entry_size_max);

		if (slot)
			*vec_add(ranges) = (struct range){ .start = header.sh_addr + at,
							   .end = header.sh_addr + at + size,
							   .name = slot->name,
							   .plt = true };
		end = at;
	}
}

static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

void plt_find_sections(Elf *elf, range_list *ranges)
{
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (image_section_named(elf, sections[i], &header) &&
		    header.sh_addr + header.sh_size > header.sh_addr)
			*vec_add(ranges) = (struct range){ .start = header.sh_addr,
							   .end = header.sh_addr + header.sh_size };
}

void plt_read(Elf *elf, const range_list *named, range_list *ranges)
{
	const struct machine *machine = NULL;
	slot_list slots = { 0 };
	GElf_Ehdr header;

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (gelf_getehdr(elf, &header) && header.e_machine == machines[i].id)
			machine = &machines[i];
	if (!machine)
		return;
	read_slots(elf, machine, ".rela.plt", 0, named, &slots);
	read_slots(elf, machine, ".rela.dyn", count_relative(elf), named, &slots);
	vec_sort(&slots, compare_slots);
	for (size_t i = 0; slots.n && i < ARRAY_SIZE(sections); i++)
		read_entries(elf, machine, sections[i], &slots, ranges);
	vec_free(&slots);
}
