#include "lib/runtimes/hotspot/methods.h"

#include <sys/param.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define SYMBOL_MAX 1024 /* a longer name is cut */
#define HAS_LINES 1     /* among a ConstMethod's flags */

/* An entry of a line table is a byte of two differences, or this and then two signed numbers. */
#define LONG_ENTRY 0xff
#define LINE_BITS 3

/* False if there is no such Symbol. */
static bool read_symbol(const struct jvm *jvm, uint64_t address, char out[SYMBOL_MAX + 1])
{
	size_t length = MIN(jvm_short(jvm, address + jvm->layout.symbol_length), SYMBOL_MAX);

	target_read(jvm->target, address + jvm->layout.symbol_text, out, length);
	out[length] = '\0';
	return length && strlen(out) == length;
}

static bool read_constant(const struct jvm *jvm, uint64_t pool, int index, char out[SYMBOL_MAX + 1])
{
	uint64_t slot = pool + jvm->layout.pool_size + index * sizeof(uint64_t);

	return index && index < target_int(jvm->target, pool + jvm->layout.pool_length) &&
	       read_symbol(jvm, target_word(jvm->target, slot), out);
}

/* A class knows only its file's base name. By convention that lies in its package's folder. */
static char *file_of(const struct jvm *jvm, uint64_t pool, uint64_t class, const char *class_name)
{
	const struct layout *layout = &jvm->layout;
	int index = jvm_short(jvm, layout->pool_file ? pool + layout->pool_file
						     : class + layout->class_file);
	char name[SYMBOL_MAX + 1];

	if (!read_constant(jvm, pool, index, name))
		return mem_string("");
	return mem_format("%.*s%s", (int)(basename(class_name) - class_name), class_name, name);
}

/* Overloads share a name, so that it is the same in another build of the program. */
static const struct runtime_function *read_function(struct jvm *jvm, uint64_t constant)
{
	const struct layout *layout = &jvm->layout;
	uint64_t pool = target_word(jvm->target, constant + layout->constant_pool);
	uint64_t class = target_word(jvm->target, pool + layout->pool_class);
	char class_name[SYMBOL_MAX + 1], name[SYMBOL_MAX + 1];

	if (!read_symbol(jvm, target_word(jvm->target, class + layout->class_name), class_name) ||
	    !read_constant(jvm, pool, jvm_short(jvm, constant + layout->constant_name), name))
		return NULL;

	/* A hidden class, as for a lambda, has its address in its name. */
	char *address = strstr(class_name, "+0x");

	if (address)
		*address = '\0';

	/* A native method has no place in its class's file, so its caller's line is shown. */
	bool is_native = !jvm_short(jvm, constant + layout->constant_code_size);
	CLEANUP(freep)
	char *file = is_native ? mem_string("") : file_of(jvm, pool, class, class_name);

	for (char *slash = class_name; (slash = strchr(slash, '/'));)
		*slash = '.';

	CLEANUP(freep) char *qualified = mem_format("%s.%s", class_name, name);

	return functions_get(jvm->functions, qualified, file, 0);
}

static uint32_t read_signed(const struct jvm *jvm, uint64_t *address)
{
	uint32_t folded = jvm_number(jvm, address);

	return folded >> 1 ^ -(folded & 1);
}

/* The table follows the bytecodes. A class file has room for UINT16_MAX entries. */
static void read_lines(const struct jvm *jvm, struct method *method)
{
	uint64_t next = method->bytecodes + method->size;
	struct line_start start = { 0 };

	for (uint8_t entry;
	     method->lines.n < UINT16_MAX && (entry = target_byte(jvm->target, next++));) {
		start.index += entry == LONG_ENTRY ? read_signed(jvm, &next) : entry >> LINE_BITS;
		start.line +=
			entry == LONG_ENTRY ? read_signed(jvm, &next) : entry % (1U << LINE_BITS);
		*vec_add(&method->lines) = start;
	}
}

const struct method *methods_get(struct jvm *jvm, uint64_t address)
{
	const struct layout *layout = &jvm->layout;
	struct method *method = index_find(jvm->methods, &address, sizeof(address));

	if (method && jvm->round - method->round < TRUSTED_ROUNDS)
		return method;

	uint64_t constant = target_word(jvm->target, address + layout->method_constant);
	const struct runtime_function *function = constant ? read_function(jvm, constant) : NULL;

	/* If the process has ended, what it last held is still right. */
	if (!function)
		return constant ? NULL : method;
	if (!method) {
		*index_slot(&jvm->methods, &address, sizeof(address)) = method = NEW(struct method);
		jvm->cached++;
	}
	method->function = function;
	method->bytecodes = constant + layout->constant_size;
	method->size = jvm_short(jvm, constant + layout->constant_code_size);
	method->round = jvm->round;
	method->lines.n = 0;
	if (target_byte(jvm->target, constant + layout->constant_flags) & HAS_LINES)
		read_lines(jvm, method);
	return method;
}

/* The entries need not be in order. */
uint32_t method_line(const struct method *method, uint64_t index)
{
	struct line_start best = { 0 };

	vec_each(start, &method->lines) {
		if (start->index == index)
			return start->line;
		if (start->index < index && start->index >= best.index)
			best = *start;
	}
	return best.line;
}

static void free_method(void *value)
{
	struct method *method = value;

	vec_free(&method->lines);
	free(method);
}

void methods_forget(struct jvm *jvm)
{
	index_free(&jvm->methods, free_method);
}
