/* print-frames FILE COUNT: the frames that lib/symbols finds at addresses all through .text. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/base/error.h"
#include "lib/symbols/image.h"

int main(int argc, char **argv)
{
	const struct source_frame *frames;
	struct symbols *symbols;
	struct stat status;
	struct error err;
	GElf_Shdr text;
	Elf *elf = argc == 3 ? image_open(argv[1], &status) : NULL;

	if (!image_section_named(elf, ".text", &text) ||
	    symbols_open(argv[1], "", &symbols, &err) < 0)
		return 1;

	uint64_t step = text.sh_size / strtoul(argv[2], NULL, 10) + 1;

	for (uint64_t at = 0; at < text.sh_size; at += step) {
		size_t count = symbols_frames(symbols, text.sh_offset + at, &frames);

		for (size_t i = 0; i < count; i++)
			printf("%#" PRIx64 "\t%s\t%s\t%u\n", text.sh_addr + at, frames[i].function,
			       frames[i].file, frames[i].line);
	}
	symbols_close(symbols);
	elf_end(elf);
	return 0;
}
