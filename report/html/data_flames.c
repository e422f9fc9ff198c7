/* The call tree and its inverse, with the frames that are too narrow to see summed. */
#include "lib/analysis/diff/match.h"
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "report/html/data.h"

#define SHARE_MIN 0.0002
#define FRAMES_MAX 6000

enum tree_use {
	TOP_DOWN,
	COMPARED,
	INVERTED,
};

struct place {
	const struct flame *frame;
	double rank; /* never above its parent's */
	bool shown;
	size_t holder;     /* its own index if it is shown; otherwise its nearest such ancestor's */
	json_int_t number; /* among those written */
	struct figure own[FLAME_SIDES],
		smaller[FLAME_SIDES]; /* the second is of hidden descendants */
	size_t depth;
};

/* Its share of the time on the CPU, or of that off it if that is more. */
static double width_of(const struct flames *flames, const struct flame *frame)
{
	double share = 0;

	for (int side = 0; side < FLAME_SIDES; side++)
		if (frame->total_ns[side] > 0)
			share = fmax(share,
				     frame->total_ns[side] / flames->frames.at[0]->total_ns[side]);
	return share;
}

static int higher_rank(const void *first, const void *second)
{
	const struct place *a = *(struct place *const *)first, *b = *(struct place *const *)second;

	return COMPARE(b->rank, a->rank) ?: COMPARE(a->frame->index, b->frame->index);
}

/* With `top_first`, a narrow frame near the top goes before a wider one that is deep. */
static void choose_frames(const struct flames *flames, struct place *places, bool top_first)
{
	VEC(struct place *) wide = { 0 };

	profile_each(frame, &flames->frames) {
		struct place *place = &places[frame->index];

		*place = (struct place){ frame, .shown = !frame->parent };
		if (!frame->parent)
			continue;
		place->depth = places[frame->parent->index].depth + 1;
		place->rank = width_of(flames, frame) / (top_first ? (double)place->depth : 1);
		if (width_of(flames, frame) > SHARE_MIN)
			*vec_add(&wide) = place;
	}
	vec_sort(&wide, higher_rank);
	for (size_t i = 0; i < wide.n && i < FRAMES_MAX; i++)
		wide.at[i]->shown = true;
	vec_free(&wide);
	for (size_t i = 1; i < flames->frames.n; i++) {
		const struct place *parent = &places[places[i].frame->parent->index];

		places[i].shown &= parent->shown;
		places[i].holder = places[i].shown ? i : parent->holder;
	}
}

/* What a frame is known by in another build. */
static json_t *identity_of(const struct flame *frame)
{
	const struct component *component = frame->component;

	if (!component)
		return data_text(frame->name);

	CLEANUP(freep) char *owner = match_component(component->executable ? "" : component->name);
	CLEANUP(freep)
	char *symbol = match_symbol(frame->kind == FLAME_FUNCTION ? frame->name : "");
	CLEANUP(freep) char *identity = mem_format("%s:%s", owner, symbol);

	return data_text(identity);
}

static json_t *of_frame(const struct flame *frame, json_int_t parent, const struct figure *own,
			size_t slices, enum tree_use use)
{
	static const char *const kinds[] = {
		[FLAME_ROOT] = "root",
		[FLAME_COMPONENT] = "component",
		[FLAME_FUNCTION] = "function",
		[FLAME_MARKER] = "marker",
	};

	return json_pack(
		"{s:I, s:s, s:o, s:o, s:o*, s:o, s:o}", "parent", parent, "kind",
		kinds[frame->kind], "name",
		frame->kind == FLAME_FUNCTION ? data_symbol(frame->name) : data_text(frame->name),
		"component", data_text(frame->component ? frame->component->name : NULL),
		"identity", use == COMPARED ? identity_of(frame) : NULL, "on",
		data_amount(own[FLAME_ON_CPU].whole, &own[FLAME_ON_CPU].when, slices), "off",
		data_amount(own[FLAME_OFF_CPU].whole, &own[FLAME_OFF_CPU].when, slices));
}

static json_t *of_tree(const struct flames *flames, const struct spread *spread, enum tree_use use)
{
	static const struct flame smaller = { .kind = FLAME_MARKER, .name = "[smaller frames]" };
	CLEANUP(freep) struct place *places = mem_zeroed(flames->frames.n, sizeof(*places));
	const struct profile *profile = spread->profile;
	size_t slices = spread->slicing.slices;
	json_t *frames = json_array();

	choose_frames(flames, places, use == INVERTED);
	vec_each(charge, &profile->charges) {
		const struct flame *frame = flames->of_charges[charge - profile->charges.at];
		struct place *place = frame ? &places[frame->index] : NULL;

		if (place)
			figure_add(
				&(place->shown ? place->own : places[place->holder].smaller)
					[charge->state >= BLOCKED ? FLAME_OFF_CPU : FLAME_ON_CPU],
				spread, charge, 1);
	}
	for (struct place *place = places; place < places + flames->frames.n; place++) {
		const struct flame *parent = place->frame->parent;

		if (!place->shown)
			continue;
		place->number = (json_int_t)json_array_size(frames);
		json_array_append_new(frames, of_frame(place->frame,
						       parent ? places[parent->index].number : -1,
						       place->own, slices, use));
		if (place->smaller[FLAME_ON_CPU].whole + place->smaller[FLAME_OFF_CPU].whole > 0)
			json_array_append_new(frames, of_frame(&smaller, place->number,
							       place->smaller, slices, use));
		for (int side = 0; side < FLAME_SIDES; side++) {
			vec_free(&place->own[side].when);
			vec_free(&place->smaller[side].when);
		}
	}
	return json_pack("{s:b, s:b, s:b, s:b, s:o}", "timed", flames->timed, "sampled",
			 flames->sampled, "stacks", flames->has_stacks, "switches",
			 flames->has_switches, "frames", frames);
}

json_t *data_flames(const struct flames *flames, const struct spread *spread, bool compared)
{
	return of_tree(flames, spread, compared ? COMPARED : TOP_DOWN);
}

/* The own time of a frame, on its way up through its callers. */
struct climber {
	const struct flame *origin;
	const struct flame *next; /* of the call tree */
	struct flame *reached;    /* of the inverted one */
};

static void climb(struct flames *inverted, struct index **children, struct climber *climber)
{
	const struct flame *like = climber->next;
	CLEANUP(freep)
	char *key = mem_format("%zx %d %zx %s", climber->reached->index, like->kind,
			       like->component ? like->component->index : 0, like->name);
	void **slot = index_slot(children, key, strlen(key));

	if (!*slot) {
		struct flame *frame = NEW(struct flame);

		*frame = (struct flame){ inverted->frames.n, climber->reached, like->kind,
					 like->name, .component = like->component };
		*slot = *vec_add(&inverted->frames) = frame;
	}
	climber->reached = *slot;
	climber->next = like->parent;
	for (int side = 0; side < FLAME_SIDES; side++)
		climber->reached->total_ns[side] += climber->origin->self_ns[side];
}

/* It goes level by level, so that no path is followed once it is too narrow to be shown. */
static void invert(const struct flames *flames, struct climber *climbers, struct flames *inverted)
{
	VEC(struct climber *) active = { 0 };
	struct flame *root = *vec_add(&inverted->frames) = NEW(struct flame);

	*root = (struct flame){ .kind = FLAME_ROOT, .name = flames->frames.at[0]->name };
	memcpy(root->total_ns, flames->frames.at[0]->total_ns, sizeof(root->total_ns));
	profile_each(frame, &flames->frames) {
		/* A marker such as [blocked] is a state of the function above it. */
		climbers[frame->index] = (struct climber){
			frame, frame->kind == FLAME_MARKER ? frame->parent : frame, root
		};
		if (climbers[frame->index].next->parent &&
		    frame->self_ns[FLAME_ON_CPU] + frame->self_ns[FLAME_OFF_CPU] > 0)
			*vec_add(&active) = &climbers[frame->index];
	}
	while (active.n) {
		struct index *children = NULL;
		size_t kept = 0;

		profile_each(climber, &active)
			climb(inverted, &children, climber);
		profile_each(climber, &active)
			if (climber->next->parent &&
			    width_of(inverted, climber->reached) > SHARE_MIN)
				active.at[kept++] = climber;
		active.n = kept;
		index_free(&children, NULL);
	}
	vec_free(&active);
}

json_t *data_inverted(const struct flames *flames, const struct spread *spread)
{
	CLEANUP(freep) struct climber *climbers = mem_zeroed(flames->frames.n, sizeof(*climbers));
	CLEANUP(flames_release) struct flames inverted = *flames;
	size_t charges = spread->profile->charges.n;

	memset(&inverted.frames, 0, sizeof(inverted.frames));
	inverted.of_charges = mem_zeroed(charges, sizeof(const struct flame *));
	invert(flames, climbers, &inverted);
	for (size_t i = 0; i < charges; i++)
		if (flames->of_charges[i])
			inverted.of_charges[i] = climbers[flames->of_charges[i]->index].reached;
	return of_tree(&inverted, spread, INVERTED);
}
