#include "lib/runtimes/hotspot/hotspot.h"

#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/runtimes/defined.h"
#include "lib/runtimes/hotspot/frames.h"
#include "lib/runtimes/hotspot/methods.h"
#include "lib/runtimes/hotspot/tables.h"

#define CACHED_MAX (1 << 16) /* methods and places: about 15 MB */

/* To open a JVM, one in each round. One that has just ended is unreadable for a round or two. */
#define ATTEMPTS 5

#define WITHOUT_POSITIONS                                                                         \
	"Java's lines and inlined methods are estimates, from the next call or safepoint; start " \
	"the JVM under scaler-record --jit, or with -XX:+UnlockDiagnosticVMOptions "              \
	"-XX:+" POSITIONS_FLAG

struct instance {
	struct jvm jvm;
	bool is_open;
	int attempts;
	char *refusal;
	uint64_t has_positions_at; /* the flag DebugNonSafepoints */
	bool has_compiled;
};

static void take_variable(const char *name, const GElf_Sym *symbol, void *build)
{
	for (size_t i = 0; GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && i < VARIABLES; i++)
		if (!strcmp(name, variable_names[i]))
			((struct hotspot *)build)->variables[i] = symbol->st_value;
}

static void *recognise(Elf *elf, struct binary *binary, char **refusal)
{
	struct hotspot build = { 0 };

	(void)binary;
	(void)refusal;
	if (defined_may_export(elf, variable_names[VARIABLE_STRUCTS]))
		defined_each(elf, SHT_DYNSYM, take_variable, &build);
	if (!build.variables[VARIABLE_STRUCTS])
		return NULL;
	defined_each(elf, SHT_SYMTAB, take_variable, &build);
	return memcpy(NEW(struct hotspot), &build, sizeof(build));
}

/* Even its interpreter is generated. */
static bool interprets(const void *build, uint64_t address)
{
	(void)build;
	(void)address;
	return false;
}

static void *attach(void *context, uint64_t bias)
{
	const struct hotspot *build = context;
	struct instance *instance = NEW(struct instance);

	for (size_t i = 0; i < VARIABLES; i++)
		instance->jvm.variables[i] = build->variables[i] ? build->variables[i] + bias : 0;
	return instance;
}

static void forget_cached(struct jvm *jvm)
{
	places_forget(jvm);
	methods_forget(jvm);
	jvm->cached = 0;
}

static void detach(void *context)
{
	struct instance *instance = context;

	forget_cached(&instance->jvm);
	vec_free(&instance->jvm.heaps);
	free(instance->refusal);
	free(instance);
}

static void forget_thread(void *context, uint32_t tid)
{
	(void)context;
	(void)tid;
}

/* Once generated code has run, the tables are complete and the code cache exists. */
static void open_jvm(struct instance *instance)
{
	struct jvm *jvm = &instance->jvm;

	if (layout_read(&jvm->layout, jvm->target, jvm->variables)) {
		instance->is_open = places_find_heaps(jvm);
		instance->has_positions_at =
			layout_find_flag(&jvm->layout, jvm->target, POSITIONS_FLAG);
	}
	if (instance->is_open || ++instance->attempts < ATTEMPTS)
		return;
	instance->refusal =
		jvm->layout.version
			? mem_format("only native frames are shown for a JVM of version %d; Java's "
				     "own are read from HotSpot 8, 11, 17, 21 and 25",
				     jvm->layout.version)
			: mem_string("only native frames are shown for a JVM whose memory cannot "
				     "be read; that needs the permission that ptrace does");
}

static bool begin(struct instance *instance, const struct occasion *occasion)
{
	struct jvm *jvm = &instance->jvm;

	if (jvm->round == occasion->round)
		return instance->is_open;
	jvm->target = occasion->target;
	jvm->functions = occasion->functions;
	jvm->round = occasion->round;
	if (jvm->cached > CACHED_MAX)
		forget_cached(jvm);
	if (!instance->is_open && !instance->refusal)
		open_jvm(instance);
	return instance->is_open;
}

_Static_assert(sizeof(struct java_frame) <= sizeof(((struct activation *)0)->notes), "");

static enum step step(void *context, const struct occasion *occasion, struct activation *activation,
		      struct memory *stack, struct frame *frame, uint64_t *return_slot)
{
	struct instance *instance = context;
	struct java_frame found;

	if (!begin(instance, occasion))
		return STEP_DECLINED;

	enum step step = frames_step(&instance->jvm, stack, frame, return_slot, &found);

	memcpy(activation->notes, &found, sizeof(found));
	return step;
}

static void add_frame(struct reading *out, size_t place, struct position position, enum tier tier)
{
	*vec_add(&out->frames) = (struct runtime_frame){ place, position.function, position.line,
							 tier, FRAME_INSTEAD };
}

/* A stub that has called something, or only picks what to call, is left out. */
static void read_frames(void *context, const struct occasion *occasion, struct reading *out)
{
	struct instance *instance = context;

	vec_each(activation, &occasion->activations) {
		struct java_frame found;

		memcpy(&found, activation->notes, sizeof(found));
		if (!found.place || !found.place->kind)
			continue;
		instance->has_compiled |= found.place->tier == TIER_OPTIMIZED;
		vec_each(position, &found.place->positions)
			add_frame(out, activation->place, *position, found.place->tier);
		if (found.place->kind == PLACE_INTERPRETER)
			add_frame(out, activation->place, found.position, TIER_INTERPRETED);
		else if (!found.place->positions.n && (activation->cfa || activation->place))
			*vec_add(&out->frames) =
				(struct runtime_frame){ activation->place, .role = FRAME_OMITTED };
	}
}

static void look(void *context, const struct occasion *occasion, struct runtime_status *status)
{
	/* CompileBroker's. Under -Xint it stays as if it were running. */
	static const enum compiler_state states[] = { COMPILER_CACHE_FULL, COMPILER_RUNNING,
						      COMPILER_DISABLED };
	const struct instance *instance = context;
	uint32_t state;
	uint8_t is_on;

	status->warning = instance->refusal;
	vec_each(heap, &instance->jvm.heaps) {
		status->code_start = MIN(status->code_start ?: heap->start, heap->start);
		status->code_end = MAX(status->code_end, heap->end);
	}
	if (instance->has_compiled &&
	    target_read(occasion->target, instance->has_positions_at, &is_on, 1) && !is_on)
		status->warning = WITHOUT_POSITIONS;
	if (instance->is_open &&
	    target_read(occasion->target, instance->jvm.variables[VARIABLE_IS_COMPILING], &state,
			sizeof(state)) &&
	    state < ARRAY_SIZE(states))
		status->compiler = states[state];
}

const struct runtime hotspot_runtime = { .recognise = recognise,
					 .interprets = interprets,
					 .free_build = free,
					 .attach = attach,
					 .read = read_frames,
					 .forget_thread = forget_thread,
					 .detach = detach,
					 .step = step,
					 .look = look };
