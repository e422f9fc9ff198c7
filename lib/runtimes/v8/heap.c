#include "lib/runtimes/v8/heap.h"

#include <sys/param.h>

#include "lib/base/util.h"

#define MAP_TYPE 12
#define ARRAY_LENGTH 8
#define ARRAY_DATA 16
#define BYTES_MAX (4U << 20)

#define STRING_LENGTH 12
#define STRING_DATA 16 /* the characters, or the string that has them */
#define STRING_MORE 24 /* an offset in that string, the rest of a rope, or external characters */
#define STRING_TYPES 128
#define STRING_IS_NARROW 8
#define STRING_IS_UNCACHED 16
#define STRING_HOPS 4
#define STRING_MAX 4096 /* code units: the longest path */

enum string_shape {
	SHAPE_FLAT,
	SHAPE_ROPE,
	SHAPE_EXTERNAL,
	SHAPE_SLICE,
	SHAPE_MASK = 7,
};

uint64_t heap_word(const struct heap *heap, uint64_t object, uint64_t offset)
{
	return is_object(object) ? target_word(heap->occasion->target, object - 1 + offset) : 0;
}

uint64_t heap_field(const struct heap *heap, uint64_t object, enum v8_fact offset)
{
	return heap_word(heap, object, heap->build->facts[offset]);
}

uint32_t heap_length(const struct heap *heap, uint64_t array)
{
	uint64_t length = heap_word(heap, array, ARRAY_LENGTH);

	return is_integer(length) ? integer_of(length) : 0;
}

/* A weak pointer has one more bit. */
uint64_t heap_element(const struct heap *heap, uint64_t array, uint32_t index)
{
	uint64_t word = index < heap_length(heap, array)
				? heap_word(heap, array, ARRAY_DATA + (uint64_t)index * WORD_SIZE)
				: 0;

	return word & 1 ? word & ~2ULL : word;
}

/* -1 if it is no map. A map's own map is its own map too. */
static int type_in(const struct heap *heap, uint64_t map)
{
	uint64_t of_maps = heap_word(heap, map, 0), root = heap_word(heap, of_maps, 0);

	return root && heap_word(heap, root, 0) == root ? (uint16_t)heap_word(heap, map, MAP_TYPE)
							: -1;
}

bool heap_describes(const struct heap *heap, uint64_t map, enum v8_fact type)
{
	uint32_t wanted = heap->build->facts[type];

	return wanted && (uint16_t)heap_word(heap, map, MAP_TYPE) == wanted &&
	       type_in(heap, map) >= 0;
}

bool heap_is(const struct heap *heap, uint64_t object, enum v8_fact type)
{
	return heap_describes(heap, heap_word(heap, object, 0), type);
}

struct heap_bytes heap_copy(const struct heap *heap, uint64_t address, size_t size)
{
	void *copy = size && size <= BYTES_MAX ? mem_resize(NULL, size, 1) : NULL;
	bool is_read = copy && target_read(heap->occasion->target, address, copy, size);

	return (struct heap_bytes){ copy, cursor_over(copy, is_read ? size : 0) };
}

struct heap_bytes heap_bytes(const struct heap *heap, uint64_t array)
{
	return heap_copy(heap, array - 1 + ARRAY_DATA, heap_length(heap, array));
}

void heap_bytes_free(struct heap_bytes *bytes)
{
	free(bytes->copy);
}

/* Where a young object was, the collector leaves its new address, untagged, in place of the map. */
static uint64_t follow_move(const struct heap *heap, uint64_t object)
{
	uint64_t map = heap_word(heap, object, 0);

	return is_object(map) ? object : map + 1;
}

static uint32_t string_length(const struct heap *heap, uint64_t string)
{
	return target_int(heap->occasion->target, string - 1 + STRING_LENGTH);
}

bool heap_text(const struct heap *heap, uint64_t string, struct heap_text *text)
{
	uint32_t length = string_length(heap, string), skipped = 0;

	for (int hops = 0; hops < STRING_HOPS; hops++) {
		string = follow_move(heap, string);

		int type = type_in(heap, heap_word(heap, string, 0)), shape = type & SHAPE_MASK;
		uint64_t more = heap_word(heap, string, STRING_MORE);
		uint32_t width = type & STRING_IS_NARROW ? 1 : 2;

		if (type < 0 || type >= STRING_TYPES ||
		    (shape == SHAPE_ROPE && string_length(heap, more)) ||
		    (shape == SHAPE_EXTERNAL && (type & STRING_IS_UNCACHED)))
			return false;
		if (shape == SHAPE_FLAT || shape == SHAPE_EXTERNAL) {
			uint64_t start = shape == SHAPE_FLAT ? string - 1 + STRING_DATA : more;

			*text = (struct heap_text){ start + (uint64_t)skipped * width, length,
						    width };
			return true;
		}
		skipped += shape == SHAPE_SLICE ? integer_of(more) : 0;
		string = heap_word(heap, string, STRING_DATA);
	}
	return false;
}

char *heap_string(const struct heap *heap, uint64_t string)
{
	struct heap_text text;

	if (!heap_text(heap, string, &text) || !text.length)
		return NULL;
	return target_text(heap->occasion->target, text.address, MIN(text.length, STRING_MAX),
			   text.width);
}

uint64_t heap_shared(const struct heap *heap, uint64_t closure)
{
	uint64_t shared = heap_field(heap, follow_move(heap, closure), CLOSURE_SHARED);

	return heap_is(heap, shared, TYPE_SHARED) ? shared : 0;
}

uint64_t heap_bytecode(const struct heap *heap, uint64_t owner)
{
	if (heap_is(heap, owner, TYPE_SHARED))
		owner = heap_word(heap, owner, WORD_SIZE);
	if (heap_is(heap, owner, TYPE_CODE))
		owner = heap_field(heap, owner, CODE_DATA);
	if (heap_is(heap, owner, TYPE_INTERPRETER_DATA))
		owner = heap_word(heap, owner, WORD_SIZE);
	return heap_is(heap, owner, TYPE_BYTECODE) ? owner : 0;
}
