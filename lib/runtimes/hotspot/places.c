#include "lib/runtimes/hotspot/places.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/runtimes/hotspot/methods.h"

#define HEAPS_MAX 4
#define FREE_SEGMENT 0xff
#define HOPS_MAX 4096  /* in a heap's map; most go back 254 segments */
#define SCOPES_MAX 256 /* C2 inlines 15 calls deep, but method handles do not count */
#define STUB_NAMES_MAX 2048
#define FRAME_WORDS_MAX (1 << 20)
#define NAME_SIZE 64
#define LEVEL_C2 4 /* 1 to 3 are C1's, and 0 is for the wrapper of a native method */

static void add_heap(struct jvm *jvm, uint64_t heap)
{
	const struct layout *layout = &jvm->layout;
	struct target *target = jvm->target;

	*vec_add(&jvm->heaps) = (struct heap){
		target_word(target, heap + layout->heap_memory + layout->space_start),
		target_word(target, heap + layout->heap_memory + layout->space_end),
		target_word(target, heap + layout->heap_map + layout->space_start),
		target_byte(target, heap + layout->heap_shift) % 64U,
	};
}

bool places_find_heaps(struct jvm *jvm)
{
	const struct layout *layout = &jvm->layout;
	uint64_t array = target_word(jvm->target, layout->heaps_at);
	uint64_t items = target_word(jvm->target, array + layout->array_items);
	int count = target_int(jvm->target, array + layout->array_length);

	if (layout->only_heap_at)
		add_heap(jvm, target_word(jvm->target, layout->only_heap_at));
	for (int i = 0; i < count && i < HEAPS_MAX; i++)
		add_heap(jvm, target_word(jvm->target, items + i * sizeof(items)));
	return jvm->heaps.n;
}

/* The CodeBlob that may hold an address; or 0. */
static uint64_t find_blob(const struct jvm *jvm, const struct heap *heap, uint64_t address)
{
	uint64_t segment = (address - heap->start) >> heap->segment_bits;

	for (int hop = 0; hop < HOPS_MAX; hop++) {
		uint64_t block = heap->start + (segment << heap->segment_bits);
		uint8_t back = target_byte(jvm->target, heap->map + segment);

		if (back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return target_byte(jvm->target, block + jvm->layout.block_is_used)
				       ? block + jvm->layout.block_size
				       : 0;
		segment -= back;
	}
	return 0;
}

/* The addresses of an nmethod's parts. */
struct parts {
	uint64_t code, pcs, pcs_end, scopes, metadata, deopt, handle_deopt;
};

static struct parts parts_of(const struct jvm *jvm, uint64_t nmethod)
{
	const struct layout *layout = &jvm->layout;

#define WORD(field) target_word(jvm->target, nmethod + layout->field)
#define INT(field) target_int(jvm->target, nmethod + layout->field)
#define PART(pointer, offset) (layout->pointer ? WORD(pointer) : nmethod + INT(offset))
	struct parts parts = { .code = PART(blob_code, blob_code_offset),
			       .pcs = nmethod + INT(nmethod_pcs),
			       .pcs_end = nmethod + INT(nmethod_pcs_end),
			       .scopes = PART(nmethod_scopes, nmethod_scopes_offset),
			       .metadata = nmethod + INT(nmethod_metadata),
			       .deopt = PART(nmethod_deopt, nmethod_deopt_offset),
			       .handle_deopt =
				       PART(nmethod_handle_deopt, nmethod_handle_deopt_offset) };

	if (layout->nmethod_immutable) {
		parts.pcs = WORD(nmethod_immutable) + INT(nmethod_pcs);
		parts.pcs_end = parts.scopes = WORD(nmethod_immutable) + INT(nmethod_scopes_offset);
		parts.metadata = WORD(blob_mutable) + INT(blob_relocations_size);
	}
	return parts;
#undef PART
#undef WORD
#undef INT
}

/* Each PcDesc describes the instructions that end at its offset. Returns 0 for no scope. */
static uint32_t find_scope(const struct jvm *jvm, const struct parts *parts, uint64_t instruction)
{
	const struct layout *layout = &jvm->layout;
	uint64_t count = (parts->pcs_end - parts->pcs) / layout->pc_size, low = 0;

	for (uint64_t high = count; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		uint64_t entry = parts->pcs + middle * layout->pc_size;

		if (parts->code + target_int(jvm->target, entry + layout->pc_offset) <= instruction)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? target_int(jvm->target,
					parts->pcs + low * layout->pc_size + layout->pc_scope)
			   : 0;
}

/* A scope begins with its caller's offset, its method's number from 1, and its bytecode's. */
static bool read_scopes(struct jvm *jvm, const struct parts *parts, uint32_t scope,
			struct place *place)
{
	while (scope && place->positions.n < SCOPES_MAX) {
		uint64_t next = parts->scopes + scope;

		scope = jvm_number(jvm, &next);

		uint64_t slot = parts->metadata + (jvm_number(jvm, &next) - 1) * sizeof(slot);
		uint32_t number = jvm_number(jvm, &next);
		const struct method *method = methods_get(jvm, target_word(jvm->target, slot));

		if (!method)
			return false;
		*vec_add(&place->positions) =
			(struct position){ method->function,
					   method_line(method, number - !!number) };
	}
	return place->positions.n && !scope;
}

static void read_compiled(struct jvm *jvm, uint64_t address, bool is_interrupted,
			  struct place *place)
{
	const struct layout *layout = &jvm->layout;
	struct parts parts = parts_of(jvm, place->blob);
	uint8_t level = target_byte(jvm->target, place->blob + layout->nmethod_level);
	int16_t complete = (int16_t)jvm_short(jvm, place->blob + layout->blob_complete);

	place->kind = PLACE_COMPILED;
	place->tier = level == LEVEL_C2 ? TIER_OPTIMIZED : level ? TIER_BASELINE : TIER_UNKNOWN;
	if (is_interrupted) {
		place->shape = place->frame_size
				       ? cpu_shape(jvm->target, address, parts.code + complete)
				       : SHAPE_NONE;
	} else if (address == parts.deopt || address == parts.handle_deopt) {
		place->kind = PLACE_DEOPTIMIZED;
		place->is_return = true;
		place->kept_pc_at =
			target_int(jvm->target, place->blob + layout->nmethod_original_pc);
	}
	if (read_scopes(jvm, &parts, find_scope(jvm, &parts, address - !is_interrupted), place))
		return;

	const struct method *method =
		methods_get(jvm, target_word(jvm->target, place->blob + layout->nmethod_method));

	place->positions.n = 0;
	if (method)
		*vec_add(&place->positions) = (struct position){ method->function, 0 };
	else
		place->kind = PLACE_UNKNOWN;
}

/* One blob holds many stubs, which a list names. Leaves `name` as it is if none is there. */
static void name_stub(const struct jvm *jvm, uint64_t address, char name[NAME_SIZE])
{
	struct {
		uint64_t next, group, name, rest[3];
	} stub = { .next = target_word(jvm->target, jvm->variables[VARIABLE_STUB_NAMES]) };
	const uint64_t *bounds = stub.rest + (jvm->layout.version == 8); /* after a number */

	for (int i = 0;
	     i < STUB_NAMES_MAX && target_read(jvm->target, stub.next, &stub, sizeof(stub)); i++) {
		if (address >= bounds[0] && address < bounds[1]) {
			layout_read_text(jvm->target, stub.name, name, NAME_SIZE);
			return;
		}
	}
}

static enum place_kind kind_of(const char *name)
{
	static const struct {
		const char *prefix;
		enum place_kind kind;
	} kinds[] = {
		{ "nmethod", PLACE_COMPILED },
		{ "native nmethod", PLACE_COMPILED },
		{ "Interpreter", PLACE_INTERPRETER },
		{ "vtable chunks", PLACE_DISPATCH },
		{ "InlineCacheBuffer", PLACE_DISPATCH },
		{ "MethodHandles adapters", PLACE_ADAPTER },
		{ "I2C/C2I adapters", PLACE_ADAPTER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strncmp(name, kinds[i].prefix, strlen(kinds[i].prefix)))
			return kinds[i].kind;
	return *name ? PLACE_STUB : PLACE_UNKNOWN;
}

static void read_place(struct jvm *jvm, uint64_t address, bool is_interrupted, struct place *place)
{
	const struct layout *layout = &jvm->layout;
	struct target *target = jvm->target;
	int32_t words = target_int(target, place->blob + layout->blob_frame_words);
	char name[NAME_SIZE];

	place->blob_size = (uint32_t)target_int(target, place->blob + layout->blob_size);
	if (address - place->blob >= place->blob_size)
		return;
	layout_read_text(target, target_word(target, place->blob + layout->blob_name), name,
			 sizeof(name));
	place->kind = kind_of(name);
	place->frame_size = words > 0 && words < FRAME_WORDS_MAX ? words * WORD_SIZE : 0;
	place->is_return = place->kind == PLACE_INTERPRETER ||
			   (!is_interrupted && cpu_follows_call(target, address, &place->callee));
	if (place->kind == PLACE_COMPILED) {
		read_compiled(jvm, address, is_interrupted, place);
	} else if (address == target_word(target, layout->entry_return_at)) {
		place->kind = PLACE_ENTRY;
		place->is_return = true;
	} else if (is_interrupted && (place->kind == PLACE_STUB || place->kind == PLACE_ADAPTER)) {
		if (place->kind == PLACE_STUB && !place->frame_size)
			name_stub(jvm, address, name);

		CLEANUP(freep) char *label = mem_format("Stub:%s", name);

		*vec_add(&place->positions) =
			(struct position){ functions_get(jvm->functions, label, "", 0), 0 };
	}
}

/* Any instruction of other code could be at an interrupted address, so that is always read anew. */
static bool is_trusted(const struct jvm *jvm, const struct place *place)
{
	return jvm->round - place->round < (place->is_return && place->kind ? TRUSTED_ROUNDS : 1);
}

const struct place *places_get(struct jvm *jvm, uint64_t address, bool is_interrupted)
{
	const struct heap *heap = NULL;

	vec_each(each, &jvm->heaps)
		if (address >= each->start && address < each->end)
			heap = each;
	if (!heap)
		return NULL;

	uint64_t key = address << 1 | is_interrupted;
	void **slot = index_slot(&jvm->places, &key, sizeof(key));
	struct place *place = *slot;
	uint8_t byte;

	/* If the process has ended, what it last held is the best that is known. */
	if (place && (is_trusted(jvm, place) || !target_read(jvm->target, address, &byte, 1)))
		return place;
	if (!place) {
		*slot = place = NEW(struct place);
		jvm->cached++;
	}
	*place = (struct place){ .blob = find_blob(jvm, heap, address),
				 .positions = place->positions,
				 .round = jvm->round };
	place->positions.n = 0;
	if (place->blob)
		read_place(jvm, address, is_interrupted, place);
	return place;
}

static void free_place(void *value)
{
	struct place *place = value;

	vec_free(&place->positions);
	free(place);
}

void places_forget(struct jvm *jvm)
{
	index_free(&jvm->places, free_place);
}
