/* Reads a perf map or jitdump whole and in pieces, which must agree, and looks up what it holds. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/formats/jit/code_map.h"
#include "lib/formats/jit/names.h"
#include "lib/formats/jit/parser.h"
#include "lib/profile/roles.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct seen {
	struct code_map *map;
	size_t count;
	int64_t last_address;
};

static void take(const struct record_jit_code *code, void *context)
{
	struct seen *seen = context;

	seen->count++;
	seen->last_address = code->address;
	code_map_add(seen->map, code);
	role_of_name(jit_method_name(code->name), seen->count % 2);
}

static size_t parse(const uint8_t *data, size_t size, size_t piece)
{
	struct seen seen = { .map = code_map_new() };
	struct jit_parser *parser = jit_parser_new(take, &seen);

	for (size_t at = 0; at < size; at += piece)
		jit_parser_feed(parser, data + at, MIN(piece, size - at));
	if (seen.count && !code_map_find(seen.map, 0, seen.last_address, 0))
		abort();
	jit_parser_free(parser);
	code_map_free(seen.map);
	return seen.count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (parse(data, size, size) != parse(data, size, size % 61 + 1))
		abort();
	return 0;
}
