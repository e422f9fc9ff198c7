#include "lib/runtimes/cpython/callers.h"

#include "lib/base/hashmap.h"
#include "lib/base/util.h"

#define SIGHTINGS_MAX (1 << 15) /* about 10 MB */

/* How a sighting is looked up, in order of trust. */
enum clue {
	CLUE_FRAME,
	CLUE_CALLER,    /* as a call begins or ends, the interpreter has only the caller's frame */
	CLUE_GENERATOR, /* the code alone: each generator's frame has an address of its own */
};

#define KEY(clue, address, code) (const uint64_t[]){ clue, address, code }, 3 * sizeof(uint64_t)

void sightings_free(struct sightings *sightings)
{
	index_free(&sightings->latest, NULL);
	index_free(&sightings->all, free);
	sightings->count = 0;
}

void sightings_add(struct sightings *sightings, const look *seen)
{
	const struct sighting *caller = NULL;

	if (sightings->count > SIGHTINGS_MAX)
		sightings_free(sightings);
	for (size_t i = seen->n; i-- > 0;) {
		const struct seen_frame *frame = &seen->at[i];
		struct sighting own = { frame->is_entry ? NULL : caller, frame->function,
					frame->address, frame->line };
		void **slot = index_slot(&sightings->all, &own, sizeof(own));

		if (!*slot) {
			*slot = memcpy(NEW(struct sighting), &own, sizeof(own));
			sightings->count++;
		}
		*index_slot(&sightings->latest,
			    KEY(CLUE_FRAME, frame->address, frame->function->index)) = *slot;
		*index_slot(&sightings->latest, KEY(CLUE_GENERATOR, 0, frame->function->index)) =
			*slot;
		if (own.caller)
			*index_slot(&sightings->latest, KEY(CLUE_CALLER, own.caller->address,
							    frame->function->index)) = *slot;
		caller = *slot;
	}
}

/* The registers and then the stack words. 0 for a register that is unknown. */
static uint64_t value_of(const struct activation *activation, size_t index)
{
	if (index >= REGISTER_COUNT)
		return activation_word(activation, index - REGISTER_COUNT);
	return activation->frame.known & REGISTER_BIT(index) ? activation->frame.registers[index]
							     : 0;
}

const struct sighting *sightings_find(const struct sightings *sightings,
				      const struct activation *activation, const struct code *code,
				      uint64_t outer)
{
	size_t function = code->function->index;
	const struct sighting *found = NULL, *any = index_find(sightings->latest,
							       KEY(CLUE_GENERATOR, 0, function));

	for (enum clue clue = CLUE_FRAME; any && clue < CLUE_GENERATOR; clue++) {
		for (size_t i = 0; !found && i < REGISTER_COUNT + activation->n_words; i++) {
			uint64_t value = value_of(activation, i);

			if (value && value % WORD_SIZE == 0 && value != outer)
				found = index_find(sightings->latest, KEY(clue, value, function));
		}
	}
	return found ?: code->is_generator ? any : NULL;
}

static bool has_value(const struct activation *activation, uint64_t value)
{
	for (size_t i = 0; i < REGISTER_COUNT + activation->n_words; i++)
		if (value_of(activation, i) == value)
			return true;
	return false;
}

void callers_add_steady(struct reading *out, const struct activation *activation, size_t depth,
			const look *before, const look *after, bool has_callee)
{
	size_t kept = 0, entries = 0, level = 0;
	bool adjoins = false, has_moved = false;

	for (; level < before->n && level < after->n && !adjoins && !has_moved; level++) {
		const struct seen_frame *was = &before->at[before->n - 1 - level],
					*is = &after->at[after->n - 1 - level];

		entries += is->is_entry;
		if (was->address != is->address || was->code != is->code || entries > depth + 1)
			break;
		has_moved = was->offset != is->offset;
		if (entries <= depth)
			continue;
		adjoins = has_value(activation, is->address + is->size);
		/* The innermost of a look may be in the place of the sampled frame. */
		if (!adjoins && (is == after->at || was == before->at))
			break;
		kept++;
	}
	if (!adjoins || !has_callee)
		*vec_add(&out->frames) = (struct runtime_frame){ .place = activation->place };
	for (size_t i = 0; i < kept; i++) {
		const struct seen_frame *is = &after->at[after->n - level + i];

		*vec_add(&out->frames) = (struct runtime_frame){
			activation->place, is->function,
			.line = is->line == before->at[before->n - level + i].line ? is->line : 0
		};
	}
}
