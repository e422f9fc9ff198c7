#include "lib/runtimes/defined.h"

#include "lib/symbols/image.h"

void defined_each(Elf *elf, uint32_t table, defined_taker *take, void *context)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Scn *section = image_section_of_type(elf, table, &header);
	Elf_Data *data =
		section && gelf_getclass(elf) == ELFCLASS64 ? elf_getdata(section, NULL) : NULL;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name =
			symbol.st_shndx ? elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;

		if (name)
			take(name, &symbol, context);
	}
}
