#include "lib/runtimes/defined.h"

#include "lib/base/cursor.h"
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

/* The table has a header, a filter, the first symbol of each bucket, and each symbol's hash. */
bool defined_may_export(Elf *elf, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_rawdata(image_section_of_type(elf, SHT_GNU_HASH, &header), NULL);
	uint32_t hash = elf_gnu_hash(name), link;

	if (!data || !data->d_buf)
		return true;

	struct cursor in = cursor_over(data->d_buf, data->d_size);
	uint64_t buckets = cursor_u32(&in), first_hashed = cursor_u32(&in);
	uint64_t filter_words = cursor_u32(&in), bucket = buckets ? hash % buckets : 0;

	cursor_take(&in, sizeof(uint32_t) + filter_words * sizeof(uint64_t));
	cursor_take(&in, bucket * sizeof(uint32_t));

	uint64_t symbol = cursor_u32(&in);

	if (!buckets || symbol < first_hashed || !symbol)
		return false;
	cursor_take(&in, (buckets - bucket - 1 + symbol - first_hashed) * sizeof(uint32_t));
	/* The lowest bit marks the last of a bucket. */
	do
		link = cursor_u32(&in);
	while ((link ^ hash) > 1 && !(link & 1) && !in.overrun);
	return (link ^ hash) <= 1;
}
