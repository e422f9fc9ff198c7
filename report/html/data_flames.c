/* A flame graph's frames, with those too narrow to see summed under their parent. */
#include "lib/analysis/diff/match.h"
#include "lib/base/util.h"
#include "report/html/data.h"

#define SHARE_MIN 0.0002
#define FRAMES_MAX 6000

struct place {
	size_t shown;      /* its own index if it is shown; otherwise its nearest such ancestor's */
	json_int_t number; /* among those written */
	struct flame smaller; /* the sum of its hidden descendants */
};

static bool is_wide(const struct flames *flames, const struct flame *frame, double share)
{
	for (int side = 0; side < FLAME_SIDES; side++)
		if (frame->total_ns[side] > share * flames->frames.at[0]->total_ns[side])
			return true;
	return !frame->parent;
}

static double least_share(const struct flames *flames)
{
	double share = SHARE_MIN / 2;
	size_t count;

	do {
		share *= 2;
		count = 0;
		profile_each(frame, &flames->frames)
			count += is_wide(flames, frame, share);
	} while (count > FRAMES_MAX);
	return share;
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

static json_t *of_frame(const struct flame *frame, json_int_t parent, size_t slices)
{
	static const char *const kinds[] = {
		[FLAME_ROOT] = "root",
		[FLAME_COMPONENT] = "component",
		[FLAME_FUNCTION] = "function",
		[FLAME_MARKER] = "marker",
	};

	return json_pack(
		"{s:I, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "parent", parent, "kind",
		kinds[frame->kind], "name",
		frame->kind == FLAME_FUNCTION ? data_symbol(frame->name) : data_text(frame->name),
		"component", data_text(frame->component ? frame->component->name : NULL),
		"identity", identity_of(frame), "on", data_number(frame->self_ns[FLAME_ON_CPU]),
		"off", data_number(frame->self_ns[FLAME_OFF_CPU]), "onWhen",
		data_series(&frame->when[FLAME_ON_CPU], slices), "offWhen",
		data_series(&frame->when[FLAME_OFF_CPU], slices));
}

static void fold(struct flame *into, const struct flame *frame)
{
	into->kind = FLAME_MARKER;
	into->name = "[smaller frames]";
	for (int side = 0; side < FLAME_SIDES; side++) {
		into->self_ns[side] += frame->self_ns[side];
		series_merge(&into->when[side], &frame->when[side], 1);
	}
}

json_t *data_flames(const struct flames *flames)
{
	CLEANUP(freep) struct place *places = mem_zeroed(flames->frames.n, sizeof(*places));
	size_t slices = flames->slicing.slices;
	double share = least_share(flames);
	json_t *frames = json_array();

	profile_each(frame, &flames->frames) {
		struct place *place = &places[frame->index];
		const struct place *parent = &places[frame->parent ? frame->parent->index : 0];

		if (!is_wide(flames, frame, share)) {
			place->shown = parent->shown;
			fold(&places[place->shown].smaller, frame);
			continue;
		}
		place->shown = frame->index;
		place->number = (json_int_t)json_array_size(frames);
		json_array_append_new(frames,
				      of_frame(frame, frame->parent ? parent->number : -1, slices));
	}
	for (struct place *place = places; place < places + flames->frames.n; place++) {
		if (place->smaller.name)
			json_array_append_new(frames,
					      of_frame(&place->smaller, place->number, slices));
		for (int side = 0; side < FLAME_SIDES; side++)
			vec_free(&place->smaller.when[side]);
	}
	return json_pack("{s:b, s:b, s:b, s:b, s:o}", "timed", flames->timed, "sampled",
			 flames->sampled, "stacks", flames->has_stacks, "switches",
			 flames->has_switches, "frames", frames);
}
