#include "sampler/names/kernel_names.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/formats/recording/stream.h"
#include "lib/symbols/kallsyms.h"
#include "lib/symbols/symbols.h"

/*
 * The kernel takes tens of milliseconds to list its symbols. So those of its own code, which
 * modules and BPF programs do not change, are cached: their count, the symbols, and then the text.
 * Their addresses count from KALLSYMS_START, so they outlast a boot and tell nothing of it.
 */
#define CACHE_NAME "kernel"
#define CODE_END "_etext"

/* It reaches to the next one. */
struct kernel_name {
	uint64_t address;
	uint32_t text; /* where its name is; later ones were listed later */
	uint32_t is_code;
};

struct listing {
	VEC(struct kernel_name) sorted;
	FILE *text;
	uint64_t start, end;
};

static bool add_symbol(const struct kernel_symbol *symbol, void *context)
{
	struct listing *listing = context;

	*vec_add(&listing->sorted) =
		(struct kernel_name){ symbol->address, ftell(listing->text), symbol->is_code };
	fwrite(symbol->name, 1, strlen(symbol->name) + 1, listing->text);
	if (!symbol->in_module && strcmp(symbol->name, KALLSYMS_START) == 0)
		listing->start = symbol->address;
	if (!symbol->in_module && strcmp(symbol->name, CODE_END) == 0)
		listing->end = symbol->address;
	return true;
}

/* Of the names for one address the kernel lists the best first. Here it comes last, with the room.
 */
static int by_address(const void *first, const void *second)
{
	const struct kernel_name *a = first, *b = second;

	return COMPARE(a->address, b->address) ?: COMPARE(b->text, a->text);
}

static void keep_own_code(const struct listing *listing, const struct kernel_table *table)
{
	size_t first = count_upto(&listing->sorted, .address, listing->start - 1), size;
	uint64_t count = count_upto(&listing->sorted, .address, listing->end) - first;
	char build_id[BUILD_ID_TEXT_SIZE];
	CLEANUP(freep) char *bytes = NULL;
	FILE *out = open_memstream(&bytes, &size);

	if (!out)
		return;
	fwrite(&count, sizeof(count), 1, out);
	for (size_t i = first; i < first + count; i++) {
		struct kernel_name name = table->sorted[i];

		name.address -= listing->start;
		fwrite(&name, sizeof(name), 1, out);
	}
	fwrite(table->text, 1, table->text_size, out);
	kallsyms_build_id(build_id);
	if (fclose(out) == 0)
		cache_keep(CACHE_NAME, build_id, bytes, size);
}

static void read_listed(struct kernel_names *names)
{
	struct kernel_table *table = &names->listed;
	struct listing listing = { .text = open_memstream(&table->text, &table->text_size) };

	names->was_listed = true;
	if (!listing.text)
		return;
	kallsyms_each_running(add_symbol, &listing);
	vec_sort(&listing.sorted, by_address);
	table->sorted = listing.sorted.at;
	table->count = fclose(listing.text) == 0 ? listing.sorted.n : 0;
	if (!names->own.count && table->count && listing.start && listing.end > listing.start)
		keep_own_code(&listing, table);
}

static void read_cached(struct kernel_names *names)
{
	const struct cached *cached = &names->cached;
	char build_id[BUILD_ID_TEXT_SIZE];
	uint64_t count;

	names->was_sought = true;
	kallsyms_build_id(build_id);
	if (!cache_find(CACHE_NAME, build_id, &names->cached) || cached->size < sizeof(count))
		return;
	memcpy(&count, cached->bytes, sizeof(count));

	char *first = (char *)cached->bytes + sizeof(count),
	     *end = first + cached->size - sizeof(count);

	if (count >= (end - first) / sizeof(struct kernel_name) || end[-1])
		return;

	char *text = first + count * sizeof(struct kernel_name);

	names->own = (struct kernel_table){ (struct kernel_name *)first, count, text, end - text,
					    kallsyms_start() };
}

static int holds_address(const void *key, const void *member)
{
	const struct kernel_name *name = member;
	uint64_t address = *(const uint64_t *)key;

	return address < name->address ? -1 : address >= name[1].address;
}

/* False if the address is outside the table. */
static bool write_from(struct kernel_names *names, const struct kernel_table *table,
		       struct stream *stream, uint64_t address)
{
	const struct kernel_name *name =
		table->count ? bsearch(&(uint64_t){ address - table->base }, table->sorted,
				       table->count - 1, sizeof(*name), holds_address)
			     : NULL;

	if (!name || !name->is_code || name->text >= table->text_size)
		return name;

	uint64_t start = table->base + name->address;
	void **written = index_slot(&names->written, &start, sizeof(start));

	if (!*written)
		stream_put(stream, &(struct record){
					   RECORD_FUNCTION,
					   .function = { OBJECT_KERNEL, (int64_t)start,
							 (int64_t)(name[1].address - name->address),
							 table->text + name->text } });
	*written = names;
	return true;
}

void kernel_names_ask(struct kernel_names *names, struct stream *stream, uint64_t address)
{
	if (!names->was_sought)
		read_cached(names);
	/* Where the kernel hides its addresses, samples have 0. */
	if (!address || write_from(names, &names->own, stream, address))
		return;
	if (!names->was_listed)
		read_listed(names);
	write_from(names, &names->listed, stream, address);
}

void kernel_names_free(struct kernel_names *names)
{
	cache_release(&names->cached);
	free(names->listed.sorted);
	free(names->listed.text);
	index_free(&names->written, NULL);
}
