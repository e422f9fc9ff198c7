/* Looks up functions and lines all through an ELF image, and demangles what it finds. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/runtimes/defined.h"
#include "lib/symbols/demangle.h"
#include "lib/symbols/symbols.h"

#define LOOKUPS 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ask_for_an_export(const uint8_t *data, size_t size)
{
	char *copy = memcpy(mem_zeroed(size + 1, 1), data, size);
	Elf *elf = elf_memory(copy, size);

	defined_may_export(elf, "g");
	elf_end(elf);
	free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct symbols *symbols = symbols_from_memory(data, size);
	const struct source_frame *frames;
	struct symbol symbol;

	for (size_t offset = 0; symbols && offset < size; offset += size / LOOKUPS + 1) {
		for (size_t i = symbols_frames(symbols, offset, &frames); i-- > 0;)
			if (!frames[i].function || !frames[i].file)
				abort();
		if (!symbols_find(symbols, offset, &symbol))
			continue;
		if (offset - symbol.offset >= symbol.size)
			abort();
		free(demangle(symbol.name, DEMANGLE_FULL));
	}
	symbols_close(symbols);
	ask_for_an_export(data, size);
	return 0;
}
