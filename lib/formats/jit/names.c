#include "lib/formats/jit/names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/util.h"

/* V8 marks a function's tier, whether it was entered in a loop, and whether it is specialised. */
#define V8_TIERS "~^+*"
#define MATCHED_MAX 80 /* an extended glob is slow on a long name */
#define V8 "_ZN?(K)2v88internal"

/* The first extended glob that matches decides. */
struct rule {
	const char *pattern;
	enum jit_role role;
};

static const struct rule generated[] = {
	{ "@(Interpreter|BytecodeHandler:*|Builtin:Interpreter*|py::*)", JIT_INTERPRETER },
	{ "@(Stub|Builtin|Handler):*", JIT_STUB },
	/* As the JVM's own perf map has them. */
	{ "@(vtable chunks|I2C/C2I adapters*|StubRoutines*|InlineCacheBuffer|*Blob)", JIT_STUB },
};

static const struct rule linked[] = {
	{ "Builtins_@(Interpreter*|*Handler)", JIT_INTERPRETER },
	{ "Builtins_*", JIT_STUB },
	{ V8 "@(8compiler|6maglev|8baseline|11interpreter|8Compiler|6Parser|10ParserBase|7Scanner|"
	     "9PreParser)*",
	  JIT_COMPILER },
	{ V8 "@(4Heap|7Sweeper|9Evacuator)*", JIT_COLLECTOR },
	{ V8 "?([0-9])[0-9]?(Minor|Concurrent|Incremental|Main|Root|YoungGeneration|IterateAnd)"
	     "@(Scaveng|MarkCompact|MarkSweep|Marking|Evacuat)*",
	  JIT_COLLECTOR },
	{ "_PyEval_EvalFrameDefault*", JIT_INTERPRETER },
	{ "@(gc_collect_*|deduce_unreachable*|move_unreachable*|visit_decref*|visit_reachable*)",
	  JIT_COLLECTOR },
};

/* The kernel keeps 15 bytes of a name. The JVM's serial collector runs in its VM Thread. */
static const struct rule threads[] = {
	{ "@(C1 Compiler|C2 Compiler|JVMCI)*", JIT_COMPILER },
	{ "@(GC Thread|ParGC Thread|G1 |ZWorker|ZDriver|ZDirector|Shenandoah|VM Thread)*",
	  JIT_COLLECTOR },
};

static bool matches(const char *pattern, const char *name)
{
	char start[MATCHED_MAX];

	snprintf(start, sizeof(start), "%s", name);
	return fnmatch(pattern, start, FNM_EXTMATCH) == 0;
}

static enum jit_role apply(const struct rule *rules, size_t count, const char *name,
			   enum jit_role otherwise)
{
	for (size_t i = 0; i < count; i++)
		if (matches(rules[i].pattern, name))
			return rules[i].role;
	return otherwise;
}

const char *jit_method_name(const char *name)
{
	static const char *const tags[] = { "JS:", "LazyCompile:", "Function:", "Script:",
					    "Eval:" };

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		if (strncmp(name, tags[i], strlen(tags[i])) != 0)
			continue;
		name += strlen(tags[i]);
		if (name[0] == 'o' && strspn(name + 1, V8_TIERS))
			name++;
		return name + strspn(name, V8_TIERS "' ");
	}
	return name;
}

bool jit_is_dispatch(const char *name)
{
	static const char *const stubs[] = { "Stub:vtable stub", "Stub:itable stub",
					     "Stub:InlineCacheBuffer", "vtable chunks",
					     "InlineCacheBuffer" };

	for (size_t i = 0; i < ARRAY_SIZE(stubs); i++)
		if (strcmp(name, stubs[i]) == 0)
			return true;
	return false;
}

bool jit_is_marker(const char *name)
{
	return strncmp(name, "py::", strlen("py::")) == 0;
}

enum jit_role jit_code_role(const char *name, bool in_file)
{
	return in_file ? apply(linked, ARRAY_SIZE(linked), name, JIT_OTHER)
		       : apply(generated, ARRAY_SIZE(generated), name, JIT_COMPILED);
}

enum jit_role jit_thread_role(const char *name)
{
	return apply(threads, ARRAY_SIZE(threads), name, JIT_OTHER);
}
