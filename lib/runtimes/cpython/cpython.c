#include "lib/runtimes/cpython/cpython.h"

#include "lib/base/table.h"
#include "lib/base/util.h"
#include "lib/runtimes/cpython/callers.h"

struct watched_thread {
	uint32_t tid;
	struct python_thread python;
	uint64_t round; /* of the latest look */
	look before, latest;
	UT_hash_handle hh;
};

/* What is known of an activation's innermost frame. */
struct leaf {
	const struct runtime_function *function; /* NULL if unknown */
	uint32_t line;
	bool is_alone, is_absent;
	const struct sighting *sighting;
};

struct instance {
	struct habits *habits;
	struct codes codes;
	struct sightings sightings;
	struct watched_thread *threads;
	VEC(struct leaf) leaves;
};

static void *recognise(Elf *elf, struct binary *binary, char **refusal)
{
	struct build *build = build_recognise(elf, binary, refusal);
	struct python *python = build ? NEW(struct python) : NULL;

	if (python)
		python->build = build;
	return python;
}

static bool interprets(const void *python, uint64_t address)
{
	return build_interprets(((const struct python *)python)->build, address);
}

static void free_build(void *python)
{
	free(((struct python *)python)->build);
	free(python);
}

static void *attach(void *build, uint64_t bias)
{
	struct python *python = build;
	struct instance *instance = NEW(struct instance);

	instance->habits = &python->habits;
	instance->codes = (struct codes){ python->build, .bias = bias };
	return instance;
}

static void free_thread(struct watched_thread *thread)
{
	vec_free(&thread->before);
	vec_free(&thread->latest);
	free(thread);
}

static struct watched_thread *find_thread(struct instance *instance, uint32_t tid)
{
	struct watched_thread *thread;

	HASH_FIND(hh, instance->threads, &tid, sizeof(tid), thread);
	return thread;
}

static void forget_thread(void *context, uint32_t tid)
{
	struct instance *instance = context;
	struct watched_thread *thread = find_thread(instance, tid);

	if (thread) {
		HASH_DEL(instance->threads, thread);
		free_thread(thread);
	}
}

static void detach(void *context)
{
	struct instance *instance = context;

	TABLE_FREE(instance->threads, free_thread);
	codes_free(&instance->codes);
	sightings_free(&instance->sightings);
	vec_free(&instance->leaves);
	free(instance);
}

/* A running thread is looked at once in a round. */
static const struct watched_thread *look_at(struct instance *instance,
					    const struct occasion *occasion)
{
	struct watched_thread *thread = find_thread(instance, occasion->tid);

	if (!thread) {
		thread = NEW(struct watched_thread);
		thread->tid = occasion->tid;
		thread->python.own_tid = target_own_tid(occasion->target);
		HASH_ADD(hh, instance->threads, tid, sizeof(thread->tid), thread);
	}
	if (thread->round == occasion->round && !occasion->is_still)
		return thread;
	if (thread->latest.n)
		SWAP(thread->before, thread->latest);
	thread->round = occasion->round;
	look_take(&thread->latest, &instance->codes, occasion, &thread->python);
	if (layout_inlines(&instance->codes.build->layout))
		sightings_add(&instance->sightings, &thread->latest);
	return thread;
}

static void add_frame(struct reading *out, const struct activation *activation,
		      const struct runtime_function *function, uint32_t line)
{
	*vec_add(&out->frames) =
		(struct runtime_frame){ activation->place, function, .line = line };
}

/* A coroutine library that switches stacks may leave the two lists with different lengths. */
static void read_still(const look *now, const struct occasion *occasion, struct reading *out)
{
	const struct seen_frame *next = now->at;
	size_t entries = 0;

	vec_each(frame, now)
		entries += frame->is_entry;
	vec_each(activation, &occasion->activations) {
		if (entries < occasion->activations.n ||
		    (occasion->is_rooted && entries > occasion->activations.n)) {
			add_frame(out, activation, NULL, 0);
			continue;
		}
		do
			add_frame(out, activation, next->function, next->line);
		while (!next++->is_entry);
	}
}

static void find_leaves(struct instance *instance, const struct occasion *occasion)
{
	const struct layout *layout = &instance->codes.build->layout;
	uint64_t outer_pointer = 0, outer_frame = 0;

	instance->leaves.n = 0;
	for (size_t i = occasion->activations.n; i-- > 0;) {
		const struct activation *activation = &occasion->activations.at[i];
		struct position at =
			position_find(instance->habits, &instance->codes, occasion, activation);
		struct leaf *leaf = vec_add(&instance->leaves);

		/* As an activation begins and ends, the registers are still its caller's. */
		leaf->is_absent =
			activation->frame.interrupted && at.code && at.pointer == outer_pointer;
		leaf->is_alone = !layout_inlines(layout) ||
				 (layout->minor == 11 && at.code && at.code->is_generator);
		leaf->function = at.code ? at.code->function : NULL;
		leaf->line = at.line;
		if (at.code && !leaf->is_alone)
			leaf->sighting = sightings_find(&instance->sightings, activation, at.code,
							outer_frame);
		outer_pointer = at.pointer;
		outer_frame = leaf->sighting ? leaf->sighting->address : 0;
	}
}

static void read_frames(void *context, const struct occasion *occasion, struct reading *out)
{
	struct instance *instance = context;
	size_t depth = occasion->activations.n;

	codes_trim(&instance->codes);
	if (occasion->is_still) {
		read_still(&look_at(instance, occasion)->latest, occasion, out);
		return;
	}

	const struct watched_thread *thread = look_at(instance, occasion);

	position_learn(instance->habits, &instance->codes, occasion, occasion->activations.at);
	find_leaves(instance, occasion);
	vec_each(activation, &occasion->activations) {
		const struct leaf *leaf = &instance->leaves.at[--depth];

		if (leaf->is_absent)
			continue;
		if (leaf->function || leaf->is_alone)
			add_frame(out, activation, leaf->function, leaf->line);
		if (leaf->is_alone)
			continue;
		out->is_stitched = true;
		if (leaf->sighting)
			for (const struct sighting *at = leaf->sighting->caller; at;
			     at = at->caller)
				add_frame(out, activation, at->function, at->line);
		else if (occasion->is_rooted)
			callers_add_steady(out, activation, depth, &thread->before, &thread->latest,
					   leaf->function);
		else
			add_frame(out, activation, NULL, 0);
	}
}

const struct runtime cpython_runtime = { .recognise = recognise,
					 .interprets = interprets,
					 .free_build = free_build,
					 .attach = attach,
					 .read = read_frames,
					 .forget_thread = forget_thread,
					 .detach = detach,
					 .needs_registers = true };
