/* Names for stripped functions, from the static probes (USDT) in them. */
#include "lib/base/cursor.h"
#include "lib/symbols/image.h"

#define NOTE_PROBE 3
#define PROBE_ADDRESSES 3 /* its own, the section's that it is relative to, and its semaphore's */

/* Debian's CPython has this one, in the function that every collection runs. */
static const char collector_probe[] = "python\0gc__start";

/*
 * A probe that is off is never reached, so a profile-guided build for x86-64 moves it to the
 * function's cold part, from which it jumps straight back. Returns where to; else the probe's
 * place.
 */
static uint64_t follow_jump(Elf *elf, uint64_t address)
{
	static const uint8_t nop_and_jump[] = { 0x90, 0xe9 };
	uint8_t opcodes[sizeof(nop_and_jump)];
	GElf_Ehdr file;
	GElf_Shdr header;
	Elf_Data *text = elf_rawdata(image_section_named(elf, ".text", &header), NULL);

	if (!gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64 || !text || !text->d_buf ||
	    address - header.sh_addr >= text->d_size)
		return address;

	size_t at = address - header.sh_addr;
	struct cursor code = cursor_over((const uint8_t *)text->d_buf + at, text->d_size - at);

	cursor_copy(&code, opcodes, sizeof(opcodes));

	int32_t distance = (int32_t)cursor_u32(&code);

	if (code.overrun || memcmp(opcodes, nop_and_jump, sizeof(opcodes)) != 0)
		return address;
	return address + sizeof(opcodes) + sizeof(distance) + distance;
}

static bool is_collector(struct cursor probe, uint64_t *address)
{
	uint64_t addresses[PROBE_ADDRESSES];
	char name[sizeof(collector_probe)];

	cursor_copy(&probe, addresses, sizeof(addresses));
	cursor_copy(&probe, name, sizeof(name));
	*address = addresses[0];
	return !probe.overrun && !memcmp(name, collector_probe, sizeof(name));
}

const char *probes_find(Elf *elf, uint64_t *address)
{
	GElf_Shdr header;
	Elf_Data *notes = elf_getdata(image_section_named(elf, ".note.stapsdt", &header), NULL);
	GElf_Nhdr note;
	size_t owner, body;

	for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &owner, &body));)
		if (note.n_type == NOTE_PROBE &&
		    is_collector(cursor_over((const char *)notes->d_buf + body, note.n_descsz),
				 address)) {
			*address = follow_jump(elf, *address);
			return "gc_collect_main";
		}
	return NULL;
}
