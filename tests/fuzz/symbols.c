/* Looks up functions and lines all through an ELF image, and demangles what it finds. */
#include <stdlib.h>

#include "lib/symbols/demangle.h"
#include "lib/symbols/symbols.h"

#define LOOKUPS 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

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
	return 0;
}
