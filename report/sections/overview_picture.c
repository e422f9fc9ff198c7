/* A partition as lines of letters. Siblings that would look the same share a line. */
#include "lib/base/hashmap.h"
#include "lib/base/util.h"
#include "report/page/format.h"
#include "report/sections/overview.h"

#define LINES_SHOWN 30
/* Siblings as few as these keep a line each, unless they are in one block. */
#define FEW_SIBLINGS 8
#define MIXED '*'
#define EMPTY '.'
#define DISTURBED '^'

static const struct column columns[] = {
	{ .key = "node", .unit = UNIT_ID },
	{ .key = "name", .title = "Where", .unit = UNIT_NAME },
	{ .key = "slices", .title = "Through the run", .unit = UNIT_WORD },
	{ 0 },
};

/* How a node is drawn. */
struct look {
	char line[GRID_SLICES_MAX + 1];
	size_t children, lines; /* `lines` of its children have one of their own */
	size_t followers;       /* later siblings that share its line */
	bool follows;           /* it shares an earlier sibling's */
	bool has_cuts;          /* some block lies below it */
	bool open;
};

struct picture {
	const struct grid *grid;
	const struct grid_node *nodes;
	struct look *looks;
	struct table *table;
};

#define each_child(child, picture, node)                                       \
	for (size_t(child) = (node) + 1; (child) < (picture)->nodes[node].end; \
	     (child) = (picture)->nodes[child].end)

static void paint(const struct picture *picture, const struct partition *partition)
{
	vec_each(block, &partition->blocks) {
		int letter =
			block->dominance > 0 ? state_letter(block->state, block->dominance) : EMPTY;

		for (size_t node = block->node; node < picture->nodes[block->node].end; node++)
			memset(picture->looks[node].line + block->first, letter,
			       block->end - block->first);
		for (size_t node = block->node; node;) {
			node = picture->nodes[node].parent;
			picture->looks[node].has_cuts = true;
		}
	}
}

/* Where its children have blocks of their own, a node has their letter if they agree. */
static void draw_from_children(const struct picture *picture, size_t node)
{
	struct look *look = &picture->looks[node];

	each_child(child, picture, node)
	{
		const char *line = picture->looks[child].line;

		for (size_t i = 0; line[i]; i++)
			look->line[i] = (char)(!look->line[i] || look->line[i] == line[i] ? line[i]
											  : MIXED);
		look->children++;
	}
}

static void share_lines(const struct picture *picture, size_t node)
{
	struct look *look = &picture->looks[node];
	struct index *leaders = NULL;

	each_child(child, picture, node)
	{
		struct look *own = &picture->looks[child];
		bool may_share = look->children > FEW_SIBLINGS && !picture->nodes[child].odd &&
				 !strchr(own->line, MIXED);
		void **leader =
			may_share ? index_slot(&leaders, own->line, strlen(own->line)) : NULL;

		own->follows = leader && *leader;
		if (own->follows)
			((struct look *)*leader)->followers++;
		else if (leader)
			*leader = own;
		look->lines += !own->follows;
	}
	index_free(&leaders, NULL);
}

/* Opens nodes from the top down, as far as the lines allow. */
static void choose_open(const struct picture *picture)
{
	size_t lines = 1;

	for (size_t depth = 0, found = 1; found; depth++) {
		found = 0;
		for (size_t node = 0; node < picture->grid->nodes.n; node++) {
			struct look *look = &picture->looks[node];

			if (picture->nodes[node].depth != depth || !look->has_cuts ||
			    look->follows || look->followers ||
			    (depth && !picture->looks[picture->nodes[node].parent].open))
				continue;
			look->open = lines + look->lines - 1 <= LINES_SHOWN;
			lines += look->open ? look->lines - 1 : 0;
			found++;
		}
	}
}

/* Several siblings go by the first one's name. A lone rank or process says more than its host. */
static char *label_of(const struct picture *picture, size_t node)
{
	size_t more = picture->looks[node].followers;

	if (picture->looks[node].open)
		return mem_string(picture->nodes[node].name);
	while (!more && picture->nodes[node].kind == NODE_HOST &&
	       picture->looks[node].children == 1)
		node++;
	if (picture->nodes[node].kind == NODE_ALIKE)
		more += picture->looks[node++].children - 1;
	return more ? mem_format("%s +%zu", picture->nodes[node].name, more)
		    : mem_string(picture->nodes[node].name);
}

/* An open node has a line only where its name tells it from its siblings. */
static void add_lines(const struct picture *picture, size_t node, int indent)
{
	const struct grid_node *at = &picture->nodes[node];
	const struct look *look = &picture->looks[node];
	bool is_telling = node && at->kind != NODE_ALIKE && picture->looks[at->parent].children > 1;

	if (!look->open || is_telling) {
		CLEANUP(freep) char *label = label_of(picture, node);

		table_row(picture->table);
		table_number(picture->table, "node", (double)node);
		table_text(picture->table, "name", label);
		table_indent(picture->table, "name", indent++);
		table_text(picture->table, "slices", look->open ? "" : look->line);
	}
	each_child(child, picture, node) if (look->open && !picture->looks[child].follows)
		add_lines(picture, child, indent);
}

static void mark_disturbances(const struct picture *picture, const disturbance_list *disturbances)
{
	char line[GRID_SLICES_MAX + 1] = "";

	if (!disturbances->n)
		return;
	memset(line, ' ', picture->grid->slices);
	for (size_t i = 0; i < disturbances->n && i < NAMED_IN_TEXT; i++)
		memset(line + disturbances->at[i].first, DISTURBED,
		       disturbances->at[i].end - disturbances->at[i].first);
	strrchr(line, DISTURBED)[1] = '\0';
	table_row(picture->table);
	table_text(picture->table, "name", "(disturbed)");
	table_text(picture->table, "slices", line);
}

void page_picture(struct page *page, const struct grid *grid, const struct partition *partition,
		  const disturbance_list *disturbances)
{
	CLEANUP(freep) struct look *looks = mem_zeroed(grid->nodes.n, sizeof(*looks));
	const struct picture picture = { grid, grid->nodes.at, looks,
					 page_table(page, "picture", columns) };

	picture.table->fixed = true;
	if (!grid->rows)
		return;
	paint(&picture, partition);
	for (size_t node = grid->nodes.n; node-- > 0;) {
		draw_from_children(&picture, node);
		share_lines(&picture, node);
	}
	choose_open(&picture);
	add_lines(&picture, 0, 0);
	mark_disturbances(&picture, disturbances);
	page_add(page, SECTION_SENTENCE,
		 "Each letter is %s, from %s: the main state of its block, in lower case if under "
		 "%g%%. '%c' is rows that differ, and '%c' no time.",
		 format_ns(grid->slice_ns).text, format_ns(grid->start_ns).text,
		 100 * DOMINANT_SHARE, MIXED, EMPTY);
}
