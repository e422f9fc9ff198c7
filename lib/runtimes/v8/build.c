#include "lib/runtimes/v8/build.h"

#include <sys/param.h>

#include "lib/base/cursor.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"
#include "lib/runtimes/defined.h"

#define PREFIX "v8dbg_"
#define INTERNAL "_ZN2v88internal"

/* How each variable's name begins. It ends in a C++ type, which changes often. */
static const struct {
	enum v8_fact fact;
	const char *name;
} variables[] = {
	{ TYPE_BYTECODE, "type_BytecodeArray__" },
	{ TYPE_CODE, "type_Code__" },
	{ TYPE_STREAM, "type_InstructionStream__" },
	{ TYPE_SHARED, "type_SharedFunctionInfo__" },
	{ TYPE_SHARED_WRAPPER, "type_SharedFunctionInfoWrapper__" },
	{ TYPE_INTERPRETER_DATA, "type_InterpreterData__" },
	{ TYPE_SCOPE, "type_ScopeInfo__" },
	{ TYPE_SCRIPT, "type_Script__" },
	{ TYPE_DEBUG_INFO, "type_DebugInfo__" },
	{ BYTECODE_START, "class_BytecodeArray__data__" },
	{ STREAM_START, "class_InstructionStream__instruction_start__" },
	{ STREAM_START, "class_Code__instruction_start__uintptr_t" },
	{ CODE_SIZE, "class_Code__instruction_size__" },
	{ CODE_FLAGS, "class_Code__flags__" },
	{ CLOSURE_SHARED, "class_JSFunction__shared__" },
	{ SHARED_NAME, "class_SharedFunctionInfo__name_or_scope_info__" },
	{ SHARED_SCRIPT, "class_SharedFunctionInfo__script_" },
	{ SCOPE_FIRST_LOCAL, "scopeinfo_idx_first_vars" },
	{ DEOPT_LITERALS, "DeoptimizationDataLiteralArrayIndex" },
	{ DEOPT_SHARED, "DeoptimizationDataSharedFunctionInfo" },
	{ DEOPT_SHARED, "DeoptimizationDataWrappedSharedFunctionInfoIndex" },
	{ DEOPT_INLINED, "DeoptimizationDataInliningPositionsIndex" },
	{ REGISTER_BYTECODE, "InterpreterBytecodeArrayRegister" },
	{ REGISTER_OFFSET, "InterpreterBytecodeOffsetRegister" },
	{ TAGGED_SIZE, "TaggedSize" },
};

/* One that is 0 has no bytes in the file. */
static uint32_t value_of(const struct v8_build *build, const GElf_Sym *symbol)
{
	struct section there = binary_at(build->binary, symbol->st_value);
	struct cursor bytes = cursor_over(there.bytes, there.size);

	return cursor_u32(&bytes);
}

static void take_sizes(const char *name, const GElf_Sym *symbol, void *context)
{
	struct v8_build *build = context;

	if (strcmp(name, INTERNAL "11interpreter9Bytecodes14kBytecodeSizesE") != 0)
		return;
	build->bytecode_sizes = binary_at(build->binary, symbol->st_value);
	build->bytecode_sizes.size = MIN(build->bytecode_sizes.size, symbol->st_size);
}

static void take_export(const char *name, const GElf_Sym *symbol, void *context)
{
	struct v8_build *build = context;

	if (!strcmp(name, INTERNAL "7Version6major_E"))
		build->version += 100 * value_of(build, symbol);
	if (!strcmp(name, INTERNAL "7Version6minor_E"))
		build->version += value_of(build, symbol);
	take_sizes(name, symbol, build);
	if (strncmp(name, PREFIX, strlen(PREFIX)) != 0 || strstr(name, "Log2"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (!strncmp(name + strlen(PREFIX), variables[i].name, strlen(variables[i].name)))
			build->facts[variables[i].fact] = value_of(build, symbol);
}

static char *refuse(const char *kind)
{
	return mem_format("JavaScript is not read from %s; to name its compiled functions, run: "
			  "scaler-record --jit node --perf-basic-prof ...",
			  kind);
}

struct v8_build *v8_build_recognise(Elf *elf, struct binary *binary, char **refusal)
{
	/* These are as in the first versions, which do not state them all. */
	struct v8_build build = { binary, .facts = { [CODE_SIZE] = 56,
						     [CODE_FLAGS] = 48,
						     [DEOPT_LITERALS] = 2,
						     [DEOPT_SHARED] = 6,
						     [DEOPT_INLINED] = 7 } };

	if (defined_may_export(elf, PREFIX "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"))
		defined_each(elf, SHT_DYNSYM, take_export, &build);
	if (!build.facts[TYPE_SHARED])
		return NULL;

	CLEANUP(freep)
	char *name = mem_format("V8 %u.%u", build.version / 100, build.version % 100);

	if (build.version < V8_OLDEST || build.version > V8_NEWEST) {
		*refusal = refuse(name);
		return NULL;
	}
	if (build.facts[TAGGED_SIZE] != WORD_SIZE) {
		*refusal = refuse("a V8 that compresses pointers");
		return NULL;
	}
	if (!build.bytecode_sizes.size)
		defined_each(elf, SHT_SYMTAB, take_sizes, &build);
	build.facts[CODE_DATA] = build.version < 1105 ? 2 * WORD_SIZE : WORD_SIZE;
	build.facts[CODE_POSITIONS] = build.facts[CODE_DATA] + WORD_SIZE;
	return memcpy(NEW(struct v8_build), &build, sizeof(build));
}
