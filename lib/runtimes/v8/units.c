#include "lib/runtimes/v8/units.h"

#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/runtimes/v8/cpu.h"

#define BYTES_MAX (32U << 20)

#define SEARCH_BYTES (1U << 20) /* from an instruction back to its object */
#define SEARCH_PIECE 512U       /* divides a page */
#define FOREIGN_ROUNDS 100      /* after which that memory may have another use */
#define ADDRESS_BITS 48

#define DOUBTS_MAX 3
#define CODE_KIND_MASK 15
#define INLININGS_MAX 4096
#define OPERAND_WIDTHS 3 /* the first two opcodes are prefixes, which select the wider ones */

static void clear_unit(struct unit *unit)
{
	vec_free(&unit->rows);
	vec_free(&unit->calls);
}

static void free_unit(void *unit)
{
	clear_unit(unit);
	free(unit);
}

void units_free(struct units *units)
{
	index_free(&units->by_object, free_unit);
	scripts_free(&units->scripts);
	units->bytes = 0;
}

void units_trim(struct units *units)
{
	if (units->bytes + units->scripts.bytes > BYTES_MAX)
		units_free(units);
}

const struct unit_row *unit_row(const struct unit *unit, uint64_t offset)
{
	size_t count = count_upto(&unit->rows, .offset, offset);

	return count ? &unit->rows.at[count - 1] : NULL;
}

/* `functions` has the outermost and then each inlined one. */
static struct spot_in_unit spot_of(const struct js_function *functions, size_t count,
				   uint64_t packed)
{
	int32_t inlining = source_inlining(packed);

	if (inlining + 1UL >= count)
		return (struct spot_in_unit){ .caller = -1 };
	return (struct spot_in_unit){
		functions[inlining + 1].function,
		script_line(functions[inlining + 1].script, source_position(packed)), inlining
	};
}

static void add_rows(struct unit *unit, const struct heap *heap, struct cursor table,
		     const struct js_function *functions, size_t count)
{
	for (size_t i = 0; i < count; i++)
		unit->is_doubted |= !functions[i].function || !functions[i].function->first_line;
	unit->doubts += unit->is_doubted;
	for (struct source_entry entry = { 0 }; source_entry_next(heap, &table, &entry);) {
		struct spot_in_unit spot = spot_of(functions, count, entry.packed);
		const struct unit_row *last = unit_row(unit, UINT32_MAX);
		/* A bytecode's table begins before the first, with the function's entry. */
		int64_t offset = entry.offset - (unit->kind == UNIT_BYTECODE);

		if (!last || last->spot.line != spot.line || last->spot.caller != spot.caller)
			*vec_add(&unit->rows) = (struct unit_row){ MAX(offset, 0), { spot } };
	}
}

/* Each inlining is the position of its call, and the index of its function among the literals. */
static void read_optimized(struct units *units, const struct heap *heap, struct unit *unit,
			   uint64_t data, struct cursor table)
{
	const uint32_t *facts = heap->build->facts;
	uint64_t shared = heap_element(heap, data, facts[DEOPT_SHARED]);
	uint64_t literals = heap_element(heap, data, facts[DEOPT_LITERALS]);
	CLEANUP(heap_bytes_free)
	struct heap_bytes inlinings =
		heap_bytes(heap, heap_element(heap, data, facts[DEOPT_INLINED]));
	VEC(struct js_function) functions = { 0 };

	unit->prologue = v8_prologue_size(heap->occasion->target, unit->start);
	if (heap_is(heap, shared, TYPE_SHARED_WRAPPER))
		shared = heap_word(heap, shared, WORD_SIZE);
	*vec_add(&functions) = scripts_function(&units->scripts, heap, shared);
	unit->function = functions.at->function;
	while (inlinings.in.left && functions.n <= INLININGS_MAX) {
		uint64_t call = cursor_u64(&inlinings.in);
		int32_t literal = (int32_t)cursor_u64(&inlinings.in);

		*vec_add(&unit->calls) = spot_of(functions.at, functions.n, call);
		*vec_add(&functions) = scripts_function(
			&units->scripts, heap,
			literal < 0 ? shared : heap_element(heap, literals, literal));
	}
	add_rows(unit, heap, table, functions.at, functions.n);
	vec_free(&functions);
}

/* 0 if it is unknown. */
static size_t size_of_bytecode(struct section sizes, struct cursor code)
{
	size_t opcodes = sizes.size / OPERAND_WIDTHS, first = cursor_u8(&code);
	size_t width = first < OPERAND_WIDTHS - 1 ? first + 1 : 0;
	size_t opcode = width ? cursor_u8(&code) : first;

	return opcode < opcodes && !code.overrun ? !!width + sizes.bytes[width * opcodes + opcode]
						 : 0;
}

/* The table has the size of the prologue, and then that of each bytecode's instructions. */
static void read_baseline(const struct heap *heap, struct unit *unit, uint64_t bytecode,
			  struct cursor table)
{
	CLEANUP(heap_bytes_free)
	struct heap_bytes code = heap_copy(heap, bytecode - 1 + heap->build->facts[BYTECODE_START],
					   heap_length(heap, bytecode));
	uint32_t offset = unit->prologue = cursor_leb(&table, false), done = 0;

	for (size_t size;
	     table.left && (size = size_of_bytecode(heap->build->bytecode_sizes, code.in));) {
		*vec_add(&unit->rows) = (struct unit_row){ offset, .bytecode_offset = done };
		offset += cursor_leb(&table, false);
		done += size;
		cursor_take(&code.in, size);
	}
}

/* Before 11.0 one object had both the instructions and their description. */
static enum v8_fact stream_type(const struct heap *heap)
{
	return heap->build->facts[TYPE_STREAM] ? TYPE_STREAM : TYPE_CODE;
}

static bool read_compiled(struct units *units, const struct heap *heap, struct unit *unit)
{
	uint64_t code = unit->code =
		stream_type(heap) == TYPE_CODE ? unit->object : unit->header[1];

	if (!heap_is(heap, code, TYPE_CODE))
		return false;

	uint64_t data = heap_field(heap, code, CODE_DATA), bytecode = heap_bytecode(heap, code);
	unsigned kind = heap_field(heap, code, CODE_FLAGS) & CODE_KIND_MASK;
	CLEANUP(heap_bytes_free)
	struct heap_bytes table = heap_bytes(heap, heap_field(heap, code, CODE_POSITIONS));

	unit->start = unit->object - 1 + heap->build->facts[STREAM_START];
	unit->size = heap_field(heap, code, CODE_SIZE);
	unit->kind = bytecode                                        ? UNIT_BASELINE
		     : heap_length(heap, data)                       ? UNIT_OPTIMIZED
		     : kind == (heap->build->version < 1400 ? 3 : 4) ? UNIT_REGEXP
								     : UNIT_STUB;
	if (unit->kind == UNIT_BASELINE)
		read_baseline(heap, unit, bytecode, table.in);
	else if (unit->kind == UNIT_OPTIMIZED)
		read_optimized(units, heap, unit, data, table.in);
	else if (unit->kind == UNIT_REGEXP)
		unit->function =
			functions_get(heap->occasion->functions, "<regular expression>", "", 0);
	return true;
}

static void count_rows(struct units *units, const struct unit *unit)
{
	units->bytes += sizeof(*unit) + unit->rows.cap * sizeof(*unit->rows.at) +
			unit->calls.cap * sizeof(*unit->calls.at);
}

/* One that cannot be read at all does: the process has ended, with samples still to be named. */
static bool still_holds(const struct heap *heap, const struct unit *unit)
{
	uint64_t header[UNIT_HEADER_WORDS];

	return !target_read(heap->occasion->target, unit->object - 1, header, sizeof(header)) ||
	       (!memcmp(header, unit->header, sizeof(header)) &&
		(!unit->is_doubted || unit->doubts >= DOUBTS_MAX));
}

static struct unit *get_unit(struct units *units, const struct heap *heap, uint64_t object,
			     bool is_bytecode)
{
	struct unit *known = index_find(units->by_object, &object, sizeof(object));
	struct unit unit = { object, .checked_round = heap->occasion->round };

	if (!is_object(object))
		return NULL;
	if (known && (known->checked_round == unit.checked_round || still_holds(heap, known))) {
		known->checked_round = unit.checked_round;
		return (known->kind == UNIT_BYTECODE) == is_bytecode ? known : NULL;
	}
	target_read(heap->occasion->target, object - 1, unit.header, sizeof(unit.header));
	if (known && !memcmp(unit.header, known->header, sizeof(unit.header)))
		unit.doubts = known->doubts;
	if (!heap_describes(heap, *unit.header, is_bytecode ? TYPE_BYTECODE : stream_type(heap)) ||
	    (!is_bytecode && !read_compiled(units, heap, &unit)))
		return NULL;
	if (is_bytecode)
		unit.size = heap_length(heap, object);
	if (known)
		clear_unit(known);
	else
		*index_slot(&units->by_object, &object, sizeof(object)) = known = NEW(struct unit);
	count_rows(units, &unit);
	return memcpy(known, &unit, sizeof(unit));
}

/* Nothing leads from bytecode to its function, and by now another closure may be at the address. */
const struct unit *units_bytecode(struct units *units, const struct heap *heap, uint64_t object,
				  uint64_t closure)
{
	struct unit *unit = get_unit(units, heap, object, true);

	if (!unit || unit->closure == closure)
		return unit;

	uint64_t shared = heap_shared(heap, closure);

	if (heap_bytecode(heap, shared) != object)
		return unit;
	unit->closure = closure;
	if (unit->function)
		return unit;

	struct js_function found = scripts_function(&units->scripts, heap, shared);
	CLEANUP(heap_bytes_free) struct heap_bytes table = source_table(heap, object);

	unit->function = found.function;
	if (unit->function)
		add_rows(unit, heap, table.in, &found, 1);
	count_rows(units, unit);
	return unit;
}

static struct foreign_code *find_foreign(struct units *units, const struct heap *heap,
					 uint64_t address)
{
	for (size_t i = 0; i < ARRAY_SIZE(units->foreign); i++) {
		struct foreign_code *code = &units->foreign[i];

		if (address >= code->start && address < code->end &&
		    heap->occasion->round - code->round < FOREIGN_ROUNDS)
			return code;
	}
	return NULL;
}

/* The last object of code that begins before an address; or 0. */
static uint64_t search_back(struct units *units, const struct heap *heap, uint64_t address)
{
	uint64_t words[SEARCH_PIECE / WORD_SIZE], start = address - address % SEARCH_PIECE;
	struct foreign_code *foreign;

	for (; !(foreign = find_foreign(units, heap, start)) && address - start < SEARCH_BYTES &&
	       target_read(heap->occasion->target, start, words, sizeof(words));
	     start -= SEARCH_PIECE)
		for (size_t i = MIN(address - start, SEARCH_PIECE) / WORD_SIZE; i-- > 0;)
			if (is_object(words[i]) && !(words[i] >> ADDRESS_BITS) &&
			    heap_describes(heap, words[i], stream_type(heap)))
				return start + i * WORD_SIZE + 1;
	if (foreign)
		foreign->end = MAX(foreign->end, address + 1);
	else
		units->foreign[units->next_foreign++ % ARRAY_SIZE(units->foreign)] =
			(struct foreign_code){ start + SEARCH_PIECE, address + 1,
					       heap->occasion->round };
	return 0;
}

static const struct unit *unit_if_around(struct units *units, const struct heap *heap,
					 uint64_t object, uint64_t address)
{
	const struct unit *unit = object < address && address - object < SEARCH_BYTES
					  ? get_unit(units, heap, object, false)
					  : NULL;

	return unit && address - unit->start < unit->size ? unit : NULL;
}

const struct unit *units_around(struct units *units, const struct heap *heap, uint64_t address)
{
	/* Code is aligned so that no two objects share these many bytes. */
	const unsigned granule = 32;
	uint64_t *hint =
		&units->hints[address / granule * 0x9e3779b97f4a7c15 >> (64 - UNIT_HINT_BITS)];
	const struct unit *unit = unit_if_around(units, heap, *hint, address);

	if (!unit &&
	    (unit = unit_if_around(units, heap, search_back(units, heap, address), address)))
		*hint = unit->object;
	return unit;
}
