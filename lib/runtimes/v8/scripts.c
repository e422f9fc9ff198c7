#include "lib/runtimes/v8/scripts.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define SCRIPT_SOURCE 8
#define SCRIPT_NAME 16
#define SCRIPT_LINES_BEFORE 24
#define SCRIPT_ID 64
#define DEBUG_INFO_SCRIPT 24
#define SOURCE_MAX (1U << 26) /* code units */
#define SOURCE_PIECE 4096U

#define SCOPE_LOCALS 24
#define SCOPE_INLINED_NAMES 75 /* with so many locals, one hash table has their names */
#define SCOPE_NAME_SLOTS 4     /* after the locals, these may have the name and the inferred one */

#define FILE_URL "file://"

static void free_script(void *value)
{
	struct script *script = value;

	free(script->file);
	vec_free(&script->line_starts);
	free(script);
}

void scripts_free(struct scripts *scripts)
{
	index_free(&scripts->by_key, free_script);
	scripts->bytes = 0;
}

uint32_t script_line(const struct script *script, int64_t position)
{
	if (!script || !script->line_starts.n || position < 0)
		return 0;

	int64_t line = (int64_t)count_upto(&script->line_starts, , position) + script->lines_before;

	return MAX(line, 0);
}

/* Lines end as ECMAScript says. */
static void find_lines(struct script *script, struct target *target, struct heap_text source)
{
	uint16_t wide[SOURCE_PIECE], last = 0;

	*vec_add(&script->line_starts) = 0;
	for (uint32_t at = 0; at < source.length; at++) {
		uint32_t within = at % SOURCE_PIECE;

		if (!within &&
		    !target_read(target, source.address + (uint64_t)at * source.width, wide,
				 (size_t)MIN(source.length - at, SOURCE_PIECE) * source.width)) {
			vec_free(&script->line_starts);
			return;
		}

		uint16_t unit = source.width == 1 ? ((uint8_t *)wide)[within] : wide[within];

		if (unit == '\n' && last == '\r')
			script->line_starts.at[script->line_starts.n - 1]++;
		else if (unit == '\n' || unit == '\r' || (unit | 1) == 0x2029)
			*vec_add(&script->line_starts) = at + 1;
		last = unit;
	}
}

/* An ES module is named by a URL. */
static char *path_of(const char *name)
{
	if (strncmp(name, FILE_URL, strlen(FILE_URL)) != 0)
		return mem_string(name);

	char *path = mem_string(name), *end = path;

	for (name += strlen(FILE_URL); *name && !strchr("?#", *name); name++) {
		*end++ = *name;
		if (*name == '%' && isxdigit((uint8_t)name[1]) && isxdigit((uint8_t)name[2])) {
			end[-1] = (char)strtol((char[]){ name[1], name[2], '\0' }, NULL, 16);
			name += 2;
		}
	}
	*end = '\0';
	return path;
}

/* Each worker numbers its scripts for itself, and the collector moves them. */
static const struct script *get_script(struct scripts *scripts, const struct heap *heap,
				       uint64_t object)
{
	CLEANUP(freep) char *name = heap_string(heap, heap_word(heap, object, SCRIPT_NAME));
	struct heap_text source = { 0 };

	heap_text(heap, heap_word(heap, object, SCRIPT_SOURCE), &source);

	CLEANUP(freep)
	char *key = mem_format("%d %u %s", integer_of(heap_word(heap, object, SCRIPT_ID)),
			       source.length, name ?: "");
	void **slot = index_slot(&scripts->by_key, key, strlen(key));

	struct script *script = *slot;

	if (!script) {
		script = *slot = NEW(struct script);
		script->file = path_of(name ?: "<eval>");
		script->lines_before = integer_of(heap_word(heap, object, SCRIPT_LINES_BEFORE));
		scripts->bytes += sizeof(*script) + 2 * strlen(key);
	}
	if (!script->line_starts.n && source.length && source.length <= SOURCE_MAX) {
		find_lines(script, heap->occasion->target, source);
		scripts->bytes += script->line_starts.cap * sizeof(*script->line_starts.at);
	}
	return script;
}

/* NULL if it has none. Which slots a scope has changes with each version, but not their order. */
static char *read_name(const struct heap *heap, uint64_t shared)
{
	uint64_t scope = heap_field(heap, shared, SHARED_NAME);

	if (!heap_is(heap, scope, TYPE_SCOPE))
		return heap_string(heap, scope);

	uint64_t locals = (uint32_t)integer_of(heap_word(heap, scope, SCOPE_LOCALS));
	uint64_t first = 1 + heap->build->facts[SCOPE_FIRST_LOCAL] + locals +
			 (locals < SCOPE_INLINED_NAMES ? locals : 1);
	struct heap_text text;

	for (uint64_t slot = first; slot < first + SCOPE_NAME_SLOTS; slot++) {
		uint64_t word = heap_word(heap, scope, slot * WORD_SIZE);

		if (is_integer(word))
			continue;
		if (!heap_text(heap, word, &text))
			break;
		if (text.length)
			return heap_string(heap, word);
	}
	return NULL;
}

struct js_function scripts_function(struct scripts *scripts, const struct heap *heap,
				    uint64_t shared)
{
	uint64_t object = heap_field(heap, shared, SHARED_SCRIPT);

	if (heap_is(heap, object, TYPE_DEBUG_INFO))
		object = heap_word(heap, object, DEBUG_INFO_SCRIPT);
	if (!heap_is(heap, shared, TYPE_SHARED) || !heap_is(heap, object, TYPE_SCRIPT))
		return (struct js_function){ 0 };

	const struct script *script = get_script(scripts, heap, object);
	CLEANUP(heap_bytes_free)
	struct heap_bytes table = source_table(heap, heap_bytecode(heap, shared));
	struct source_entry first = { 0 };

	source_entry_next(heap, &table.in, &first);

	/* Views go by name, and a program has hundreds of these. */
	uint32_t line = script_line(script, source_position(first.packed));
	CLEANUP(freep)
	char *name = read_name(heap, shared)
			     ?: mem_format("<anonymous@%s:%u>", basename(script->file), line);

	return (struct js_function){
		functions_get(heap->occasion->functions, name, script->file, line), script
	};
}

/* Each is two differences. The offset's low bits say whether a debugger may stop there. */
bool source_entry_next(const struct heap *heap, struct cursor *table, struct source_entry *entry)
{
	uint32_t offset = cursor_leb(table, false) >> (heap->build->version < 1400 ? 1 : 2);
	uint64_t zigzag = cursor_leb(table, false);

	if (table->overrun)
		return false;
	entry->offset += offset;
	entry->packed += (zigzag >> 1) ^ -(zigzag & 1);
	return true;
}

/* The lowest bit is set if it is in V8's own source. Then come 30 bits and 16, each plus one. */
int64_t source_position(uint64_t packed)
{
	return packed & 1 ? -1 : (int64_t)(packed >> 1 & 0x3fffffff) - 1;
}

int32_t source_inlining(uint64_t packed)
{
	return (uint16_t)(packed >> 31) - 1;
}

/* It is the third field in one layout and the fourth in the other. */
struct heap_bytes source_table(const struct heap *heap, uint64_t bytecode)
{
	bool has_wrapper = heap->build->facts[BYTECODE_START] >= 8 * WORD_SIZE;

	return heap_bytes(heap, heap_word(heap, bytecode, (has_wrapper ? 3UL : 4UL) * WORD_SIZE));
}
