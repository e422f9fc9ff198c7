/* The call tree: where the time on the CPU was spent, and where threads waited. */
#include "lib/analysis/hot/flames.h"
#include "lib/analysis/sizes.h"
#include "lib/base/util.h"
#include "report/page/view.h"
#include "report/sections/parts.h"

#define DEPTH_MAX 256

static const struct column columns[] = {
	{ .key = "share", .title = "Total", .unit = UNIT_SHARE },
	{ .key = "self_share", .title = "Self", .unit = UNIT_SHARE },
	{ .key = "total_ns", .title = "Time", .unit = UNIT_NS, .spare = 1 },
	{ .key = "off_cpu_ns",
	  .title = "Off CPU",
	  .unit = UNIT_NS,
	  .flags = COLUMN_SPARSE,
	  .spare = 2 },
	{ .key = "depth", .title = "Depth", .unit = UNIT_ID },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ 0 },
};

struct tree {
	const struct flames *flames;
	VEC(const struct flame *) frames; /* the wide ones, widest first */
	struct table *table;
};

static double share_on(const struct tree *tree, const double ns[FLAME_SIDES], enum flame_side side)
{
	return ns[side] / tree->flames->frames.at[0]->total_ns[side];
}

static int widest_first(const void *first, const void *second)
{
	const struct flame *a = *(const struct flame *const *)first,
			   *b = *(const struct flame *const *)second;

	return COMPARE(b->total_ns[FLAME_ON_CPU], a->total_ns[FLAME_ON_CPU])
		       ?: COMPARE(b->total_ns[FLAME_OFF_CPU], a->total_ns[FLAME_OFF_CPU]);
}

static void add_frame(const struct tree *tree, const struct flame *frame, int depth, int indent)
{
	const struct flames *flames = tree->flames;

	table_row(tree->table);
	table_number(tree->table, "share", share_on(tree, frame->total_ns, FLAME_ON_CPU));
	table_number(tree->table, "self_share", share_on(tree, frame->self_ns, FLAME_ON_CPU));
	table_number(tree->table, "total_ns", flames->timed ? frame->total_ns[FLAME_ON_CPU] : NAN);
	table_number(tree->table, "off_cpu_ns",
		     flames->has_switches ? frame->total_ns[FLAME_OFF_CPU] : NAN);
	table_number(tree->table, "depth", depth);
	table_text(tree->table, "function", frame->name);
	table_indent(tree->table, "function", indent);
	table_text(tree->table, "component", frame->component ? frame->component->name : NULL);
}

/* `indent` grows only where the tree branches, so that a long chain stays readable. */
static void add_callees(const struct tree *tree, const struct flame *caller, int depth, int indent)
{
	size_t callees = 0;

	profile_each(frame, &tree->frames)
		callees += frame->parent == caller;
	indent += caller->parent &&
		  (callees > 1 || share_on(tree, caller->self_ns, FLAME_ON_CPU) >= NOTABLE_SHARE);
	profile_each(frame, &tree->frames) {
		if (frame->parent != caller)
			continue;
		add_frame(tree, frame, depth, indent);
		if (depth < DEPTH_MAX)
			add_callees(tree, frame, depth + 1, indent);
	}
}

static void add_tree(struct table *table, const struct profile *profile)
{
	CLEANUP(flames_release) struct flames flames;
	struct tree tree = { &flames, .table = table };

	flames_init(&flames, profile);

	const double *all_ns = flames.frames.at[0]->total_ns;

	profile_each(frame, &flames.frames)
		if (share_on(&tree, frame->total_ns, FLAME_ON_CPU) >= NOTABLE_SHARE ||
		    frame->total_ns[FLAME_OFF_CPU] >
			    NOTABLE_SHARE * (all_ns[FLAME_ON_CPU] + all_ns[FLAME_OFF_CPU]))
			*vec_add(&tree.frames) = frame;
	vec_sort(&tree.frames, widest_first);
	add_callees(&tree, flames.frames.at[0], 0, 0);
	vec_free(&tree.frames);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	struct profile *profile = NULL;
	int rc = request_load(request, &profile, err);

	if (rc < 0)
		return rc;
	page_introduce(page, profile);

	struct table *table = page_table(page, "stacks", columns);

	if (!profile->has_stacks) {
		page_add(page, SECTION_WARNING,
			 "The samples have no call stacks; record without --no-stacks, or give "
			 "perf -g.");
		return 0;
	}
	add_tree(table, profile);
	page_add(page, SECTION_SENTENCE,
		 "Each function is called by the nearest one above it of less depth. Branches "
		 "under %g%% of the time are left out.",
		 100 * NOTABLE_SHARE);
	return 0;
}

const struct view stacks_view = {
	.flag = { .name = "stacks", .help = "the tree of call stacks, where samples have them" },
	.build = build,
};
