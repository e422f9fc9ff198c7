#include "lib/analysis/overview/peers.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/base/util.h"
#include "lib/stats/compare.h"

/* The last takes all who fit no other. */
#define GROUPS_MAX 64
/* Peers are alike within a few times their usual distance from the median, within these bounds. */
#define RADIUS_SPREADS 3
#define RADIUS_MIN 0.08
#define RADIUS_MAX 0.25
/* An odd group has at most this share of the peers, or one of them. */
#define ODD_SHARE_MAX 0.125
#define PEERS_MIN 3
#define RANGES_NAMED 16

typedef VEC(struct branch *) branch_list;

void branch_sum(struct branch *branch)
{
	profile_each(child, &branch->children) {
		for (size_t state = 0; state < GRID_STATES_MAX; state++)
			branch->time_ns[state] += child->time_ns[state];
		branch->longest_ns = fmax(branch->longest_ns, child->longest_ns);
		branch->threads += child->threads;
		branch->groups |= child->groups;
	}
}

/* The threads that worked, or one if none did: threads that only wait must not dilute a gap. */
static double scale_of(const struct builder *builder, const struct branch *branch)
{
	double working_ns = 0;

	for (size_t i = 0; i < builder->grid->states.n; i++) {
		enum state_kind kind = builder->grid->states.at[i].kind;

		if (kind == STATE_RUNNING || kind == STATE_PREEMPTED || kind == STATE_UNKNOWN)
			working_ns += branch->time_ns[i];
	}
	return fmax(working_ns, branch->longest_ns);
}

/* The share of its time that one would have to spend otherwise, to be like the other. */
static double distance(const struct builder *builder, const struct branch *a,
		       const struct branch *b)
{
	double moved_ns = 0;

	for (size_t state = 0; state < GRID_STATES_MAX; state++)
		moved_ns += fabs(a->time_ns[state] - b->time_ns[state]) / 2;
	return moved_ns / fmax(scale_of(builder, a), scale_of(builder, b));
}

/* Makes up the median peer, and returns how far from it one may be and still be like it. */
static double find_centre(const struct builder *builder, struct branch *const *peers, size_t count,
			  struct branch *centre)
{
	CLEANUP(freep) double *values = mem_zeroed(count, sizeof(*values));

	for (size_t state = 0; state < GRID_STATES_MAX; state++) {
		for (size_t i = 0; i < count; i++)
			values[i] = peers[i]->time_ns[state];
		centre->time_ns[state] = stats_median((struct values){ values, count });
	}
	for (size_t i = 0; i < count; i++)
		values[i] = peers[i]->longest_ns;
	centre->longest_ns = stats_median((struct values){ values, count });
	for (size_t i = 0; i < count; i++)
		values[i] = distance(builder, centre, peers[i]);

	/* Where half are far from the median, that distance is no noise. */
	double spread = stats_median((struct values){ values, count });

	return spread > RADIUS_MIN * 2
		       ? RADIUS_MIN * 2
		       : fmin(fmax(RADIUS_SPREADS * spread, RADIUS_MIN), RADIUS_MAX);
}

/* Each peer joins the first group whose leader it is like. The median leads the first. */
static void cluster(const struct builder *builder, struct branch *const *peers, size_t count)
{
	struct branch centre = { 0 };
	const struct branch *leaders[GROUPS_MAX] = { &centre };
	double radius = find_centre(builder, peers, count, &centre);
	size_t groups = 1;

	for (size_t i = 0; i < count; i++) {
		size_t group = 0;

		while (group < groups && distance(builder, leaders[group], peers[i]) > radius)
			group++;
		if (group == groups && groups < GROUPS_MAX - 1)
			leaders[groups++] = peers[i];
		peers[i]->groups = UINT64_C(1) << group;
	}
}

/* The length of a name without the number that ends it, which is -1 if there is none. */
static size_t split_name(const char *name, long long *number)
{
	size_t length = strlen(name), stem = length;

	while (stem && length - stem < 18 && isdigit((unsigned char)name[stem - 1]))
		stem--;
	*number = stem < length ? strtoll(name + stem, NULL, 10) : -1;
	return stem;
}

/* How far the second name's number is above the first's; 0 unless they differ only in that. */
static long long name_step(const char *first, const char *second)
{
	long long a, b;
	size_t stem = split_name(first, &a);

	if (stem != split_name(second, &b) || a < 0 || b < 0 || strncmp(first, second, stem) != 0)
		return 0;
	return b - a;
}

static const char *name_number(const char *name)
{
	long long number;

	return name + split_name(name, &number);
}

static int by_name(const void *a, const void *b)
{
	return strverscmp((*(struct branch *const *)a)->name, (*(struct branch *const *)b)->name);
}

static char *name_members(branch_list *members)
{
	struct branch **at = members->at;
	char *text = NULL;
	size_t size, i = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	vec_sort(members, by_name);
	for (size_t ranges = 0; i < members->n && ranges < RANGES_NAMED; ranges++, i++) {
		size_t first = i;

		fputs(i ? ", " : "", out);
		fputs(i && name_step(at[i - 1]->name, at[i]->name) ? name_number(at[i]->name)
								   : at[i]->name,
		      out);
		while (i + 1 < members->n && name_step(at[i]->name, at[i + 1]->name) == 1)
			i++;
		if (i > first)
			fprintf(out, "-%s", name_number(at[i]->name));
	}
	if (i < members->n)
		fprintf(out, " and %zu more", members->n - i);
	fclose(out);
	return text;
}

static void add_group(struct grid *grid, branch_list *members, bool odd)
{
	struct peer_group *group = vec_add(&grid->groups);

	group->members = name_members(members);
	group->count = members->n;
	group->odd = odd;
	profile_each(member, members) {
		member->odd = odd;
		for (size_t state = 0; state < GRID_STATES_MAX; state++)
			group->time_ns[state] += member->time_ns[state] / (double)members->n;
	}
}

static int largest_first(const void *first, const void *second)
{
	const struct peer_group *a = first, *b = second;

	return COMPARE(b->count, a->count) ?: strverscmp(a->members, b->members);
}

static void list_groups(struct grid *grid, const branch_list *peers)
{
	branch_list members[GROUPS_MAX] = { 0 };
	size_t largest = 0, few = MAX(1, (size_t)(ODD_SHARE_MAX * (double)peers->n));

	profile_each(peer, peers)
		*vec_add(&members[__builtin_ctzll(peer->groups)]) = peer;
	for (size_t i = 0; i < GROUPS_MAX - 1; i++)
		largest = MAX(largest, members[i].n);
	for (size_t i = 0; i < GROUPS_MAX; i++) {
		if (members[i].n)
			add_group(grid, &members[i],
				  2 * largest > peers->n && members[i].n <= few &&
					  members[i].n < largest);
		vec_free(&members[i]);
	}
	vec_sort(&grid->groups, largest_first);
}

static int by_groups(const void *first, const void *second)
{
	const struct branch *a = *(struct branch *const *)first;
	const struct branch *b = *(struct branch *const *)second;

	return COMPARE(a->groups, b->groups) ?: COMPARE(a->order, b->order);
}

static int by_order(const void *a, const void *b)
{
	return COMPARE((*(struct branch *const *)a)->order, (*(struct branch *const *)b)->order);
}

static struct branch *join_alike(struct builder *builder, struct branch *const *members,
				 size_t count)
{
	CLEANUP(freep) char *name = mem_format("%zu alike", count);
	struct branch *alike = builder_branch(builder, members[0]->parent, NODE_ALIKE, name);

	alike->order = members[0]->order;
	for (size_t i = 0; i < count; i++)
		*vec_add(&alike->children) = members[i];
	branch_sum(alike);
	return alike;
}

/* Puts the children that are in the same groups under one branch, unless all of them are. */
static void gather(struct builder *builder, struct branch *branch)
{
	struct branch **at = branch->children.at;
	size_t count = branch->children.n, kept = 0;

	for (size_t i = 0; i < count; i++)
		at[i]->order = (int64_t)i;
	vec_sort(&branch->children, by_groups);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && at[end]->groups == at[first]->groups)
			end++;
		if (end - first == count)
			return;
		at[kept++] =
			end - first > 1 ? join_alike(builder, at + first, end - first) : at[first];
	}
	branch->children.n = kept;
	vec_sort(&branch->children, by_order);
}

/* Threads and containers are peers only where they are rows. */
static bool is_peer(const struct branch *branch, enum node_kind kind)
{
	return branch->kind == kind && (kind != NODE_CONTAINER || !branch->children.n);
}

static void find_peers(struct branch *branch, enum node_kind kind, branch_list *peers)
{
	if (is_peer(branch, kind)) {
		*vec_add(peers) = branch;
		return;
	}
	profile_each(child, &branch->children)
		find_peers(child, kind, peers);
}

/* Within a peer, each branch's children are compared among themselves. */
static void gather_within(struct builder *builder, struct branch *branch)
{
	profile_each(child, &branch->children)
		gather_within(builder, child);
	if (branch->children.n < PEERS_MIN)
		return;
	cluster(builder, branch->children.at, branch->children.n);
	gather(builder, branch);
}

static void gather_above(struct builder *builder, struct branch *branch, enum node_kind kind)
{
	if (is_peer(branch, kind)) {
		gather_within(builder, branch);
		return;
	}
	profile_each(child, &branch->children) {
		gather_above(builder, child, kind);
		branch->groups |= child->groups;
	}
	gather(builder, branch);
}

void peers_group(struct builder *builder)
{
	static const enum node_kind kinds[] = { NODE_RANK, NODE_PROCESS, NODE_THREAD,
						NODE_CONTAINER };
	struct grid *grid = builder->grid;
	branch_list peers = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && peers.n < 2; i++) {
		peers.n = 0;
		grid->peer_kind = kinds[i];
		find_peers(builder->root, kinds[i], &peers);
	}
	if (peers.n >= 2) {
		cluster(builder, peers.at, peers.n);
		list_groups(grid, &peers);
		gather_above(builder, builder->root, grid->peer_kind);
	}
	vec_free(&peers);
}
