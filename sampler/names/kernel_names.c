#include "sampler/names/kernel_names.h"

#include "lib/base/util.h"
#include "lib/formats/recording/stream.h"
#include "lib/symbols/kallsyms.h"

/* It reaches to the next one. */
struct kernel_name {
	uint64_t address;
	size_t order;
	char *unwritten; /* NULL for data, and once it is in the stream */
};

static bool add_symbol(const struct kernel_symbol *symbol, void *context)
{
	struct kernel_names *names = context;
	struct kernel_name name = { symbol->address, names->sorted.n,
				    symbol->is_code ? mem_string(symbol->name) : NULL };

	*vec_add(&names->sorted) = name;
	return true;
}

/* Of the names for one address the kernel lists the best first. Here it comes last, with the room.
 */
static int by_address(const void *first, const void *second)
{
	const struct kernel_name *a = first, *b = second;

	return COMPARE(a->address, b->address) ?: COMPARE(b->order, a->order);
}

static int holds_address(const void *key, const void *member)
{
	const struct kernel_name *name = member;
	uint64_t address = *(const uint64_t *)key;

	return address < name->address ? -1 : address >= name[1].address;
}

void kernel_names_ask(struct kernel_names *names, struct stream *stream, uint64_t address)
{
	if (!names->read) {
		kallsyms_each_running(add_symbol, names);
		vec_sort(&names->sorted, by_address);
		names->read = true;
	}
	if (!names->sorted.n)
		return;

	struct kernel_name *name = bsearch(&address, names->sorted.at, names->sorted.n - 1,
					   sizeof(*name), holds_address);

	if (!name || !name->unwritten)
		return;
	stream_put(stream,
		   &(struct record){ RECORD_FUNCTION,
				     .function = { OBJECT_KERNEL, (int64_t)name->address,
						   (int64_t)(name[1].address - name->address),
						   name->unwritten } });
	free(TAKE(name->unwritten));
}

void kernel_names_free(struct kernel_names *names)
{
	vec_each(name, &names->sorted)
		free(name->unwritten);
	vec_free(&names->sorted);
}
