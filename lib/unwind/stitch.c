#include "lib/unwind/stitch.h"

#include <sys/param.h>

#include "lib/base/util.h"

#define OVERLAP 3 /* return addresses: the copy's outermost, which a look must have too */
#define LOOKS_KEPT 4
#define LOOKS_NEEDED 2 /* before the sample, unless a whole copy agrees */

#define PIECE_SIZE (16U << 10) /* a read costs about as much as copying this */
#define PIECES_MAX 128         /* in a look */

/* In rounds. A stack that keeps changing above its inner frames is doubted for longer each time. */
#define DOUBT_FIRST 4
#define DOUBT_GROWTH 4
#define DOUBT_MAX 1024

struct piece {
	uint64_t start;
	size_t size;
	uint8_t *bytes;
};

/* Parts of a stack, as they were in one round. */
struct look {
	struct memory memory;
	uint32_t tid;
	uint64_t round;
	VEC(struct piece) pieces;
};

struct history {
	uint32_t tid;
	VEC(struct word) rooted; /* the slots of the last walk that needed no stitching */
	uint64_t rooted_round;
	struct look looks[LOOKS_KEPT]; /* the latest first */
	uint64_t doubted_slot, doubted_from, doubted_rounds;
	UT_hash_handle hh;
};

static void clear_look(struct look *look)
{
	vec_each(piece, &look->pieces)
		free(piece->bytes);
	vec_free(&look->pieces);
}

static void free_history(struct history *history)
{
	for (size_t i = 0; i < LOOKS_KEPT; i++)
		clear_look(&history->looks[i]);
	vec_free(&history->rooted);
	free(history);
}

void histories_forget(struct history **histories, uint32_t tid)
{
	struct history *history;

	HASH_FIND(hh, *histories, &tid, sizeof(tid), history);
	if (history) {
		HASH_DEL(*histories, history);
		free_history(history);
	}
}

void histories_free(struct history **histories)
{
	TABLE_FREE(*histories, free_history);
}

static struct history *get_history(struct process *process, uint32_t tid)
{
	struct history *history;

	HASH_FIND(hh, process->histories, &tid, sizeof(tid), history);
	if (!history) {
		history = NEW(struct history);
		history->tid = tid;
		HASH_ADD(hh, process->histories, tid, sizeof(tid), history);
	}
	return history;
}

void stitch_note_rooted(const struct walk *walk, uint32_t tid, uint64_t round)
{
	struct history *history = get_history(walk->process, tid);

	history->rooted_round = round;
	while (history->rooted.n < walk->n_slots)
		vec_add(&history->rooted);
	history->rooted.n = walk->n_slots;
	if (walk->n_slots)
		memcpy(history->rooted.at, walk->slots, walk->n_slots * sizeof(*walk->slots));
}

static const struct piece *find_piece(const struct look *look, uint64_t address)
{
	vec_each(piece, &look->pieces)
		if (address - piece->start < PIECE_SIZE)
			return piece;
	return NULL;
}

static bool read_piece(const struct piece *piece, uint64_t address, size_t size, uint64_t *value)
{
	if (!piece || address - piece->start + size > piece->size)
		return false;
	memcpy(value, piece->bytes + (address - piece->start), size);
	return true;
}

/* NULL if the look is full. Below the stack pointer's page there may be no memory. */
static const struct piece *fetch_piece(struct look *look, uint64_t address)
{
	const struct piece *known = find_piece(look, address);

	if (known || look->pieces.n == PIECES_MAX)
		return known;

	struct piece *piece = vec_add(&look->pieces);

	piece->start = address & -(uint64_t)getpagesize();
	piece->start = address - piece->start < PIECE_SIZE ? piece->start : address & -WORD_SIZE;
	piece->bytes = mem_resize(NULL, PIECE_SIZE, 1);
	piece->size = process_read(look->tid, piece->start, piece->bytes, PIECE_SIZE);
	return piece;
}

static bool read_now(struct memory *memory, uint64_t address, size_t size, uint64_t *value)
{
	return read_piece(fetch_piece((struct look *)memory, address), address, size, value);
}

static struct look *current_look(struct history *history, uint64_t round)
{
	struct look *looks = history->looks;

	if (looks->round != round || !looks->tid) {
		clear_look(&looks[LOOKS_KEPT - 1]);
		memmove(looks + 1, looks, (LOOKS_KEPT - 1) * sizeof(*looks));
		*looks = (struct look){ { read_now }, .tid = history->tid, .round = round };
	}
	return looks;
}

/* What was in a slot, according to a look or else the last rooted walk. False if that is unknown.
 */
static bool recall(const struct history *history, const struct look *look, uint64_t address,
		   uint64_t *value)
{
	if (look)
		return read_piece(find_piece(look, address), address, WORD_SIZE, value);

	size_t place = count_upto(&history->rooted, .address, address);

	if (!place)
		return false;
	/* Between two of its slots, it had no return address. */
	*value = history->rooted.at[place - 1].address == address
			 ? history->rooted.at[place - 1].value
			 : 0;
	return true;
}

static void doubt(struct history *history, uint64_t slot, uint64_t round)
{
	uint64_t age = round - history->doubted_from;
	bool is_recent = history->doubted_rounds && age < DOUBT_GROWTH * history->doubted_rounds;

	/* One change contradicts each look that is kept, round after round, but counts once. */
	if (!is_recent || age >= LOOKS_KEPT) {
		history->doubted_rounds =
			is_recent ? MIN(DOUBT_GROWTH * history->doubted_rounds, DOUBT_MAX)
				  : DOUBT_FIRST;
		history->doubted_from = round;
	}
	history->doubted_slot = is_recent ? MAX(slot, history->doubted_slot) : slot;
}

/* The slots of a walk that has been run on. Those from `overlap` up to `cut` are the copy's. */
struct joint {
	const struct word *overlap, *cut, *end;
};

enum testimony {
	TESTIMONY_NONE,
	TESTIMONY_AGREES,
	TESTIMONY_DIFFERS,
};

static enum testimony consult(struct history *history, const struct look *look, struct joint joint,
			      uint64_t round)
{
	uint64_t value;

	for (const struct word *slot = joint.overlap; slot < joint.end; slot++) {
		if (!recall(history, look, slot->address, &value))
			return TESTIMONY_NONE;
		if (value == slot->value)
			continue;
		if (slot < joint.cut)
			return TESTIMONY_NONE;
		doubt(history, slot->address, round);
		return TESTIMONY_DIFFERS;
	}
	return TESTIMONY_AGREES;
}

static bool is_confirmed(struct history *history, struct joint joint, uint64_t round)
{
	unsigned agreeing = 0, differing = 0;

	if (joint.overlap == joint.cut || round - history->rooted_round >= LOOKS_KEPT)
		history->rooted.n = 0;
	for (size_t i = 0; i < LOOKS_KEPT; i++) {
		enum testimony said = consult(history, i ? &history->looks[i] : NULL, joint, round);

		agreeing += said != TESTIMONY_AGREES ? 0 : i ? 1 : LOOKS_NEEDED;
		differing += said == TESTIMONY_DIFFERS;
	}
	if (round - history->doubted_from < history->doubted_rounds && joint.cut < joint.end &&
	    joint.cut->address <= history->doubted_slot)
		return false;
	return agreeing >= LOOKS_NEEDED && !differing;
}

static bool has_overlap(struct look *look, struct joint joint)
{
	uint64_t value;

	for (const struct word *slot = joint.overlap; slot < joint.cut; slot++)
		if (!read_now(&look->memory, slot->address, WORD_SIZE, &value) ||
		    value != slot->value)
			return false;
	return true;
}

bool stitch(struct walker *walker, struct walk *walk, uint32_t tid, uint64_t round)
{
	struct history *history = get_history(walk->process, tid);
	struct look *look = current_look(history, round);
	struct walk longer = *walk;
	struct joint joint = { .cut = walk->slots + walk->n_slots };

	joint.overlap = joint.cut - MIN(walk->n_slots - walk->slots_before_switch, OVERLAP);
	/* The next round's samples may end lower down, and will want this look to compare with. */
	fetch_piece(look, walk->start + walk->size - MIN(walk->size, PIECE_SIZE));
	longer.later = &look->memory;
	if (!has_overlap(look, joint) || walk_run(walker, &longer) != STEP_AT_ROOT)
		return false;
	joint.end = longer.slots + longer.n_slots;
	if (!is_confirmed(history, joint, round))
		return false;
	*walk = longer;
	return true;
}
