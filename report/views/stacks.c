/* The call stacks that samples were most often taken in. */
#include "lib/analysis/hot/stacks.h"
#include "lib/base/util.h"
#include "report/page/view.h"
#include "report/sections/parts.h"

/* A branch with less than this share of the samples is left out. */
#define SHARE_MIN 0.005
#define DEPTH_MAX 256

static const struct column columns[] = {
	{ .key = "share", .title = "Total", .unit = UNIT_SHARE },
	{ .key = "self_share", .title = "Self", .unit = UNIT_SHARE },
	{ .key = "total_ns", .title = "Time", .unit = UNIT_NS, .spare = 1 },
	{ .key = "depth", .title = "Depth", .unit = UNIT_ID },
	{ .key = "function", .title = "Function", .unit = UNIT_SYMBOL },
	{ .key = "component", .title = "Component", .unit = UNIT_NAME, .flags = COLUMN_OWNER },
	{ 0 },
};

struct tree {
	VEC(const struct stack_node *) nodes; /* the heavy ones, heaviest first */
	const struct profile *profile;
	struct table *table;
	double weight;
};

static int heaviest_first(const void *a, const void *b)
{
	return COMPARE((*(const struct stack_node *const *)b)->total,
		       (*(const struct stack_node *const *)a)->total);
}

/* `indent` grows only where the tree branches, so that a long chain stays readable. */
static void add_callees(struct tree *tree, const struct stack_node *caller, int depth, int indent)
{
	size_t callees = 0;

	profile_each(node, &tree->nodes)
		callees += node->caller == caller;
	indent += caller && (callees > 1 || caller->self >= SHARE_MIN * tree->weight);
	profile_each(node, &tree->nodes) {
		if (node->caller != caller)
			continue;
		table_row(tree->table);
		table_number(tree->table, "share", node->total / tree->weight);
		table_number(tree->table, "self_share", node->self / tree->weight);
		table_number(tree->table, "total_ns",
			     node->total * tree->profile->ns_per_weight /
				     (double)tree->profile->selected_runs);
		table_number(tree->table, "depth", depth);
		table_text(tree->table, "function", node->function->name);
		table_indent(tree->table, "function", indent);
		table_text(tree->table, "component", node->function->component->name);
		if (depth < DEPTH_MAX)
			add_callees(tree, node, depth + 1, indent);
	}
}

static void add_tree(struct table *table, const struct profile *profile,
		     const struct stacks *stacks)
{
	struct tree tree = { .profile = profile, .table = table, .weight = stacks->weight };

	profile_each(node, &stacks->nodes)
		if (node->total >= SHARE_MIN * tree.weight)
			*vec_add(&tree.nodes) = node;
	vec_sort(&tree.nodes, heaviest_first);
	add_callees(&tree, NULL, 0, 0);
	vec_free(&tree.nodes);
}

static int build(const struct request *request, struct page *page, struct error *err)
{
	CLEANUP(profile_freep) struct profile *profile = NULL;
	CLEANUP(stacks_release) struct stacks stacks = { 0 };
	struct observer observer = stacks_observer(&stacks);
	int rc = request_load(request, &observer, &profile, err);

	if (rc < 0)
		return rc;
	page_introduce(page, profile);

	struct table *table = page_table(page, "stacks", columns);

	if (!profile->has_stacks) {
		page_add(page, SECTION_WARNING, "The samples have no call stacks; record with -g.");
		return 0;
	}
	add_tree(table, profile, &stacks);
	page_add(page, SECTION_SENTENCE,
		 "Each function is called by the nearest one above it of less depth. Branches "
		 "under %g%% of the samples are left out.",
		 100 * SHARE_MIN);
	return 0;
}

const struct view stacks_view = {
	.flag = { .name = "stacks", .help = "the tree of call stacks, where samples have them" },
	.build = build,
};
