#include "lib/runtimes/cpython/build.h"

#include <sys/param.h>

#include "lib/base/cursor.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/runtimes/defined.h"

/* A loop that is smaller only enters the first of a chain of tail calls, one for each opcode. */
#define WHOLE_LOOP_BYTES 4096

enum export {
	EXPORT_RUNTIME,
	EXPORT_LOOP,
	EXPORT_CODE_TYPE,
	EXPORT_STRING_TYPE,
	EXPORT_BYTES_TYPE,
	EXPORT_VERSION,
	EXPORT_SINCE_3_10,
	EXPORT_SINCE_3_9,
	EXPORT_FREE_THREADED,
	EXPORT_TRACES_REFERENCES,
	EXPORTS
};

static const char *const export_names[EXPORTS] = {
	"_PyRuntime",
	"_PyEval_EvalFrameDefault",
	"PyCode_Type",
	"PyUnicode_Type",
	"PyBytes_Type",
	"Py_Version",
	"Py_NewRef",
	"PyCMethod_New",
	"_Py_MergeZeroLocalRefcount",
	"_Py_ForgetReference",
};

static void take_export(const char *name, const GElf_Sym *symbol, void *found)
{
	if (strncmp(name + (*name == '_'), "Py", 2) != 0)
		return;
	for (size_t i = 0; i < EXPORTS; i++)
		if (!strcmp(name, export_names[i]))
			((GElf_Sym *)found)[i] = *symbol;
}

static struct cursor bytes_of(const struct binary *binary, const GElf_Sym *symbol)
{
	struct section there = binary_at(binary, symbol->st_value);

	return cursor_over(there.bytes, MIN(there.size, symbol->st_size));
}

/* 0 for any before 3.9. */
static unsigned minor_version(const struct binary *binary, const GElf_Sym *exports)
{
	struct cursor version = bytes_of(binary, &exports[EXPORT_VERSION]);

	if (exports[EXPORT_VERSION].st_value)
		return cursor_u32(&version) >> 16 & 0xff;
	return exports[EXPORT_SINCE_3_10].st_value  ? 10
	       : exports[EXPORT_SINCE_3_9].st_value ? 9
						    : 0;
}

/*
 * GCC for x86-64 moves a function's rare paths to a part of their own, which has no name once the
 * file is stripped. It is where most of the conditional jumps that leave the function go.
 */
static struct extent find_cold_part(struct binary *binary, const GElf_Sym *function)
{
	struct cursor code = bytes_of(binary, function);
	struct extent leader = { 0 }, part;
	const size_t length = 6; /* 0f, 8x, and a displacement */
	size_t lead = 0;

	for (size_t i = 0; !HAS_LINK_REGISTER && i + length <= code.left; i++) {
		int32_t displacement;

		if (code.at[i] != 0x0f || code.at[i + 1] >> 4 != 8)
			continue;
		memcpy(&displacement, code.at + i + 2, sizeof(displacement));

		uint64_t to = function->st_value + i + length + displacement;

		if (to - function->st_value < function->st_size ||
		    !binary_function(binary, to, &part))
			continue;
		leader = lead ? leader : part;
		lead += leader.start == part.start ? 1 : -1;
	}
	return leader;
}

/*
 * From 3.13 _PyRuntime begins with a table of offsets, since those into the runtime's larger
 * structures may change within a version.
 */
static bool take_offsets(struct layout *layout, struct cursor table)
{
	uint64_t words[10];

	cursor_copy(&table, words, sizeof(words));
	layout->first_interpreter = words[5];
	layout->next_interpreter = words[8];
	layout->first_thread = words[9];
	return !memcmp(words, "xdebugpy", sizeof(*words));
}

static char *refuse(const char *kind)
{
	return mem_format("only native frames are shown for %s; Python's own are read from the "
			  "default builds of 3.%d to 3.%d",
			  kind, PYTHON_OLDEST, PYTHON_NEWEST);
}

struct build *build_recognise(Elf *elf, struct binary *binary, char **refusal)
{
	GElf_Sym exports[EXPORTS] = { 0 };
	const GElf_Sym *loop = &exports[EXPORT_LOOP];

	if (defined_may_export(elf, export_names[EXPORT_LOOP]))
		defined_each(elf, SHT_DYNSYM, take_export, exports);
	if (!loop->st_value)
		return NULL;

	unsigned minor = minor_version(binary, exports);
	CLEANUP(freep)
	char *name = minor ? mem_format("Python 3.%u", minor) : mem_string("a Python before 3.9");
	struct build build = { .binary = binary,
			       .runtime = exports[EXPORT_RUNTIME].st_value,
			       .code_type = exports[EXPORT_CODE_TYPE].st_value,
			       .string_type = exports[EXPORT_STRING_TYPE].st_value,
			       .bytes_type = exports[EXPORT_BYTES_TYPE].st_value,
			       .loop = { loop->st_value, loop->st_value + loop->st_size },
			       .cold_loop = find_cold_part(binary, loop) };

	if (layout_of(minor))
		build.layout = *layout_of(minor);
	if (!build.layout.minor ||
	    (minor >= 13 &&
	     !take_offsets(&build.layout, bytes_of(binary, &exports[EXPORT_RUNTIME]))))
		*refusal = refuse(name);
	else if (exports[EXPORT_FREE_THREADED].st_value)
		*refusal = refuse("a free-threaded Python");
	else if (exports[EXPORT_TRACES_REFERENCES].st_value && minor < 13)
		*refusal = refuse("a Python built --with-trace-refs");
	else if (minor >= 14 &&
		 loop->st_size + (build.cold_loop.end - build.cold_loop.start) < WHOLE_LOOP_BYTES)
		*refusal = refuse("a Python built --with-tail-call-interp");
	else
		return memcpy(NEW(struct build), &build, sizeof(build));
	return NULL;
}

static bool holds(struct extent extent, uint64_t address)
{
	return address >= extent.start && address < extent.end;
}

bool build_interprets(const struct build *build, uint64_t address)
{
	return holds(build->loop, address) || holds(build->cold_loop, address);
}
