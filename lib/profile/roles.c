#include "lib/profile/roles.h"

#include <fnmatch.h>
#include <stdio.h>

#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "lib/profile/wait_kinds.h"

#define MATCHED_MAX 80 /* an extended glob is slow on a long name */

/* Of the names that begin so, the first rule whose extended glob matches the rest decides. */
struct rule {
	const char *prefix, *rest;
	enum role role;
};

static const struct rule generated[] = {
	{ "Interpreter", "", ROLE_INTERPRETER },
	{ "BytecodeHandler:", "*", ROLE_INTERPRETER },
	{ "Builtin:Interpreter", "*", ROLE_INTERPRETER },
	{ "py::", "*", ROLE_INTERPRETER },
	{ "", "@(Stub|Builtin|Handler):*", ROLE_STUB },
	/* As the JVM's own perf map has them. */
	{ "", "@(vtable chunks|I2C/C2I adapters*|StubRoutines*|InlineCacheBuffer|*Blob)",
	  ROLE_STUB },
};

#define V8_COMPILERS                                                                           \
	"@(8compiler|6maglev|8baseline|11interpreter|8Compiler|6Parser|10ParserBase|7Scanner|" \
	"9PreParser)*"
#define MPI_WAITS                                                                         \
	"@(Wait|Test|Probe|Iprobe|Mprobe|Recv|Send|Ssend|Barrier|Bcast|Reduce|Allreduce|" \
	"Gather|Allgather|Scatter|Alltoall|Scan|Win_fence)?(all|any|some|v|w|recv|_scatter)"

static const struct rule linked[] = {
	/* V8 */
	{ "Builtins_", "@(Interpreter*|*Handler)", ROLE_INTERPRETER },
	{ "Builtins_", "*", ROLE_STUB },
	{ "_ZN2v88internal", V8_COMPILERS, ROLE_COMPILER },
	{ "_ZNK2v88internal", V8_COMPILERS, ROLE_COMPILER },
	{ "_ZN2v88internal4Heap", "??@(CollectGarbage|PerformGarbageCollection)*", ROLE_PAUSE },
	{ "_ZN2v88internal18IncrementalMarking", "@(4Step|5Start)*", ROLE_PAUSE },
	{ "_ZN2v88internal", "@(7Sweeper|9Evacuator)*", ROLE_COLLECTOR },
	{ "_ZN2v88internal",
	  "?([0-9])[0-9]?(Minor|Concurrent|Incremental|Main|Root|YoungGeneration|IterateAnd|Page)"
	  "@(Scaveng|MarkCompact|MarkSweep|Marking|Evacuat)*",
	  ROLE_COLLECTOR },
	/* HotSpot. Its collectors and compilers are threads, and these wait for them. */
	{ "_ZN8VMThread", "@(7execute|19wait_until_executed)*", ROLE_PAUSE },
	{ "_ZN20SafepointSynchronize5block", "*", ROLE_PAUSE },
	{ "_ZN14ZPageAllocator16alloc_page_stall", "*", ROLE_PAUSE },
	{ "_ZN23ShenandoahControlThread20handle_alloc_failure", "*", ROLE_PAUSE },
	/* An interpreted method that the JIT never takes asks again and again. */
	{ "_ZN18InterpreterRuntime", "??frequency_counter_overflow*", ROLE_COMPILER },
	{ "_ZN17CompilationPolicy5event", "*", ROLE_COMPILER },
	{ "_ZN14Deoptimization", "??@(uncommon_trap|fetch_unroll_info|unpack_frames)*",
	  ROLE_COMPILER },
	/* CPython */
	{ "_PyEval_EvalFrameDefault", "*", ROLE_INTERPRETER },
	{ "gc_collect_", "*", ROLE_PAUSE },
	{ "_PyGC_Collect", "*", ROLE_PAUSE },
	{ "collect_with_callback", "*", ROLE_PAUSE },
	{ "deduce_unreachable", "*", ROLE_PAUSE },
	{ "move_unreachable", "*", ROLE_PAUSE },
	{ "visit_", "@(decref|reachable)*", ROLE_PAUSE },
	/* Go. A stack may end at the switch to the system's, so the inner functions are here too.
	 */
	{ "runtime.", "@(gcAssistAlloc|gcStart|gcMarkTermination)*", ROLE_PAUSE },
	{ "runtime.",
	  "@(gcBgMarkWorker|gcDrain|gcMarkDone|bgsweep|bgscavenge|sweepone|scanobject|scanblock|"
	  "markroot|greyobject|wbBufFlush)*",
	  ROLE_COLLECTOR },
	/* An MPI library polls for as long as it waits. */
	{ "MPI_", MPI_WAITS, ROLE_SPIN },
	{ "PMPI_", MPI_WAITS, ROLE_SPIN },
	{ "opal_progress", "", ROLE_SPIN },
};

/* The kernel keeps 15 bytes of a name. The JVM's serial collector runs in its VM Thread. */
static const struct rule threads[] = {
	{ "", "@(C1 Compiler|C2 Compiler|JVMCI)*", ROLE_COMPILER },
	{ "", "@(GC Thread|ParGC Thread|G1 |ZWorker|ZDriver|ZDirector|Shenandoah|VM Thread)*",
	  ROLE_COLLECTOR },
};

static enum role apply(const struct rule *rules, size_t count, const char *name)
{
	char rest[MATCHED_MAX];

	for (const struct rule *rule = rules; rule < rules + count; rule++) {
		if (strncmp(name, rule->prefix, strlen(rule->prefix)) != 0)
			continue;
		snprintf(rest, sizeof(rest), "%s", name + strlen(rule->prefix));
		if (!fnmatch(rule->rest, rest, FNM_EXTMATCH))
			return rule->role;
	}
	return ROLE_NONE;
}

static bool is_named_like_a_spin(const char *name)
{
	return name_matches(name, GLOBS("sched_yield", "__sched_yield", "SpinPause")) ||
	       (strstr(name, "pin") &&
		name_matches(name, GLOBS("*[Ss]pin[Ll]ock*", "*spin_lock*", "*spin_wait*",
					 "*[Ss]pin[Ww]ait*")) &&
		!name_matches(name, GLOBS("*[Uu]nlock*")));
}

enum role role_of_name(const char *name, bool in_file)
{
	if (!in_file)
		return apply(generated, ARRAY_SIZE(generated), name) ?: ROLE_COMPILED;
	return is_named_like_a_spin(name) ? ROLE_SPIN : apply(linked, ARRAY_SIZE(linked), name);
}

enum role role_of_thread_name(const char *name)
{
	return apply(threads, ARRAY_SIZE(threads), name);
}

bool component_is_openmp(const struct component *component)
{
	return name_matches(component->name, GLOBS("libgomp*", "libomp.*", "libomp-*", "libiomp*"));
}

static bool is_mpi(const struct component *component)
{
	return name_matches(component->name,
			    GLOBS("libmpi*", "libopen-pal*", "libopen-rte*", "mca_*", "libmca_*",
				  "libuc[pst]*", "libfabric*", "libevent_core*"));
}

bool component_is_python(const struct component *component)
{
	return name_matches(component->file ?: component->name,
			    GLOBS("python[23]*", "python", "libpython*"));
}

/* Whether a function that a spinning one calls is part of that, and does none of the real work. */
static bool spins_along(const struct function *function)
{
	if (is_mpi(function->component))
		return !name_matches(function->name,
				     GLOBS("ompi_op_*", "*pack*", "*copy*", "MPIR_Reduce_local"));
	return component_is_openmp(function->component) ||
	       !strcmp(function->component->name, COMPONENT_SHIM) ||
	       (!strcmp(function->component->name, COMPONENT_LIBC) &&
		name_matches(function->name,
			     GLOBS("*poll", "epoll_wait", "syscall", "*clock_gettime*",
				   "*gettimeofday*", "*pthread_mutex_*", COMPONENT_VDSO)));
}

/* `call` is the one that entered the location's component, if that is known. */
static enum role role_under(enum role outer, const struct site *call,
			    const struct location *location)
{
	const struct function *function = location->function;
	enum role own = location->tier == TIER_INTERPRETED ? ROLE_INTERPRETER : function->role;

	if (own != ROLE_PAUSE && (role_collects(outer) || outer == ROLE_COMPILER))
		return outer;
	if (own)
		return own;
	if (call && call->edge && call->callee == function->component)
		return call->role == ROLE_SPIN || (outer == ROLE_SPIN && spins_along(function))
			       ? ROLE_SPIN
			       : ROLE_NONE;
	return outer == ROLE_SPIN && spins_along(function) ? ROLE_SPIN : ROLE_NONE;
}

/* What an OpenMP runtime runs of its own, other than in a call that hands out work, is waiting. */
static bool idles_in_openmp(const struct site *call, const struct function *function)
{
	return component_is_openmp(function->component) &&
	       !(call && call->edge && call->callee == function->component);
}

enum role role_of_frame(const struct stack *stack)
{
	const struct stack *caller = stack->caller;
	const struct function *function = stack_function(stack);

	if (!function || (caller && !stack_function(caller)))
		return ROLE_NONE;

	const struct site *call = caller ? caller->location->site : NULL;

	if ((!caller || stack_component(caller) != function->component) &&
	    idles_in_openmp(call, function))
		return ROLE_SPIN;
	return role_under(caller ? caller->role : ROLE_NONE, call, stack->location);
}

enum role role_at(const struct site *site, const struct stack *stack)
{
	if (site && (site->role == ROLE_GIL || !stack))
		return site->role;
	if (!stack || !site || stack_has_callers(stack))
		return stack ? stack->role : ROLE_NONE;
	if (idles_in_openmp(site, stack_function(stack)))
		return ROLE_SPIN;
	return role_under(site->role, NULL, stack->location);
}

static bool only_serves(const struct component *component)
{
	return name_matches(component->name,
			    GLOBS("libc.so*", "libm.so*", "libstdc++*", "ld-linux*", "[[]*"));
}

const struct component *role_owner(const struct site *site, const struct stack *stack)
{
	const struct component *owner = NULL;

	for (const struct stack *frame = stack; frame; frame = frame->caller)
		if (role_collects(frame->role) || frame->role == ROLE_COMPILER ||
		    (!owner && !only_serves(stack_component(frame))))
			owner = stack_component(frame);
	if (owner || (stack && !site))
		return owner ?: stack_component(stack);
	return site->edge ? site->edge->caller : site->callee;
}

const struct site *role_spinning_call(const struct site *site, const struct stack *stack)
{
	while (stack && stack->role == ROLE_SPIN)
		stack = stack->caller;

	const struct site *call = stack ? stack->location->site : NULL;

	return call && call->role == ROLE_SPIN && is_mpi(call->callee) ? call : site;
}

enum wait_kind role_spin_kind(const struct site *site, const struct stack *stack)
{
	const struct component *component = stack ? stack_component(stack) : site->callee;

	site = role_spinning_call(site, stack);
	if (is_mpi(site->callee) || is_mpi(component) || (site->edge && is_mpi(site->edge->caller)))
		return WAIT_MESSAGE;
	if (component_is_openmp(component) || component_is_openmp(site->callee) ||
	    (site->edge && component_is_openmp(site->edge->caller)))
		return wait_kind_of_openmp(site_symbol(site)) == WAIT_LOCK ? WAIT_LOCK
									   : WAIT_BARRIER;
	if (!strcmp(site_symbol(site), "sched_yield"))
		return WAIT_FUTEX;
	return site_waits(site) ? WAIT_NONE : WAIT_LOCK;
}

/* CPython builds its other locks on semaphores, so it needs no symbols to tell this one. */
static bool waits_for_gil(const struct site *site)
{
	return name_matches(site->edge->symbol, GLOBS("pthread_cond_*wait")) &&
	       (component_is_python(site->edge->caller) ||
		(site->function &&
		 name_matches(site->function->name, GLOBS("take_gil*", "drop_gil*"))));
}

static enum role role_of_site(const struct site *site)
{
	if (!site->edge)
		return ROLE_NONE;
	if (waits_for_gil(site))
		return ROLE_GIL;
	if (component_is_openmp(site->callee))
		return wait_kind_of_openmp(site->edge->symbol) == WAIT_UNKNOWN ? ROLE_NONE
									       : ROLE_SPIN;
	return role_of_name(site->edge->symbol, true) == ROLE_SPIN ? ROLE_SPIN : ROLE_NONE;
}

/* When a method of a process was first sampled in each tier; 0 if never. */
struct ascent {
	int64_t first_ns[TIERS];
};

/* Being inlined into optimized code says only that a method is past being interpreted. */
static void follow_ascent(struct profile *profile, const struct sample *sample)
{
	const struct location *location = sample->stack->location;

	vec_each(frame, &location->frames) {
		bool inlined = frame + 1 < location->frames.at + location->frames.n;
		void **slot = index_pair_slot(&profile->tier_index, sample->thread->process,
					      frame->function);
		struct ascent *ascent = *slot = *slot ?: NEW(struct ascent);
		int64_t *first_ns = &ascent->first_ns[inlined ? TIER_BASELINE : location->tier];

		*first_ns = *first_ns ?: sample->time_ns;
	}
}

bool sample_has_fallen(const struct profile *profile, const struct sample *sample)
{
	const struct location *location = sample->stack->location;

	if (!location->tier || !location->frames.n)
		return false;

	const void *key[] = { sample->thread->process,
			      location->frames.at[location->frames.n - 1].function };
	const struct ascent *ascent = index_find(profile->tier_index, key, sizeof(key));

	for (int tier = (int)location->tier + 1; ascent && tier < TIERS; tier++)
		if (ascent->first_ns[tier] && ascent->first_ns[tier] < sample->time_ns)
			return true;
	return false;
}

static void settle_samples(struct profile *profile)
{
	profile_each(run, &profile->runs)
		vec_each(interval, &run->timeline->intervals)
			vec_each(sample, &interval->samples)
				if (sample->stack->location->tier > TIER_INTERPRETED)
					follow_ascent(profile, sample);
}

void roles_settle(struct profile *profile)
{
	profile_each(function, &profile->functions) {
		const struct component *component = function->component;

		if (function != component->unknown &&
		    strcmp(component->name, COMPONENT_KERNEL) != 0)
			function->role = role_of_name(function->name,
						      strcmp(component->name, COMPONENT_JIT) != 0);
	}
	profile_each(site, &profile->sites) {
		site->role = role_of_site(site);
		profile->roles |= 1U << site->role;
	}
	profile_each(stack, &profile->stacks) {
		stack->role = role_of_frame(stack);
		profile->roles |= 1U << stack->role;
	}
	profile_each(thread, &profile->threads) {
		thread->role = role_of_thread_name(thread->name);
		profile->roles |= 1U << thread->role;
	}
	profile->roles |= 1U << ROLE_NONE;
	settle_samples(profile);
}
