/*
 * Says why wall time grew. Added work is taken first, since it makes other threads wait. Waits and
 * lost parallelism then share what work leaves unexplained, in an order that puts a cause before
 * its consequences.
 */
#include "config.h"

#include "lib/analysis/diff/claims.h"
#include "lib/analysis/sizes.h"
#include "lib/profile/charge.h"

/* Of a change that is established, the share for which a row is told even if it may be noise. */
#define TENTATIVE_MIN 0.1
#define LEADING_MIN 0.25 /* provided that one row holds this much */
#define UNEVEN_MIN 0.25  /* of the change, for a wait for peers to be an imbalance */
#define UNSEEN_MIN 0.2   /* likewise, for what is unexplained to be more than noise */

#define KERNEL_SHARE_MIN 0.4  /* of added CPU time, for the kernel to be its cause */
#define WRAPPER_SHARE_MIN 0.1 /* likewise in a system call's wrapper, which the vDSO may answer */
#define PARALLEL_MIN 1.1      /* CPUs in use, for a program to have parallelism to lose */

static bool has_figure(const struct inquiry *q, bool (*has)(const struct ledger *))
{
	return has(q->sides->of[BEFORE]->at[0]) && has(q->sides->of[AFTER]->at[0]);
}

static bool with_kernel(const struct ledger *ledger)
{
	return ledger->has_kernel;
}

static bool with_switches(const struct ledger *ledger)
{
	return ledger->has_switches;
}

static double system_time(const struct ledger *ledger, const void *unused)
{
	(void)unused;
	return ledger->system_ns;
}

static bool is_system_call(const struct row *row)
{
#define QUOTED(name) #name,
	static const char *const names[] = { SYSCALLS(QUOTED) };

	for (size_t i = 0; row->entry->function && row_is_libc(row) && i < ARRAY_SIZE(names); i++)
		if (!strcmp(names[i], row->entry->function))
			return true;
	return false;
}

/* Without samples only the whole run's kernel time is known, and a row may have all of it. */
static bool is_kernel_time(const struct inquiry *q, const struct row *row, double grown_ns)
{
	double kernel_ns = has_figure(q, with_kernel)
				   ? row_grown(row, MEASURE_KERNEL)
				   : shift_growth(sides_shift(q->sides, system_time, NULL));

	/* The kernel's entry and exit mask the timer, so their samples land in the wrapper. */
	return kernel_ns >= (is_system_call(row) ? WRAPPER_SHARE_MIN : KERNEL_SHARE_MIN) * grown_ns;
}

static enum cause cause_of_work(const struct inquiry *q, const struct row *row)
{
	double grown_ns = row_grown(row, MEASURE_CPU);

	if (is_kernel_time(q, row, grown_ns)) {
		double faults_ns = FAULT_NS_MAX * row_grown(row, MEASURE_FAULTS);

		/* A library enters the kernel through libc, or else by a fault. */
		if (has_figure(q, with_kernel) ? faults_ns >= row_grown(row, MEASURE_KERNEL)
					       : !row_is_libc(row))
			return CAUSE_PAGE_FAULTS;
		return CAUSE_SYSCALLS;
	}
	if (row->entry->executable)
		return CAUSE_OWN_CODE;
	return row_is_more_calls(row, MEASURE_CPU) && !(row->moved_ns > 0) ? CAUSE_MORE_CALLS
									   : CAUSE_SLOWER_CALLS;
}

static struct claim *add_claim(struct inquiry *q, const struct row *row, enum rank rank,
			       enum cause cause, enum measure measure)
{
	struct claim *claim = vec_add(&q->claims);

	*claim = (struct claim){ .row = row, .rank = rank, .cause = cause };
	claim->growth = row_growth(q->sides, row, 1U << measure);
	claim->time_ns = row->of[measure];
	return claim;
}

static bool lost_parallelism(const struct inquiry *q)
{
	const struct shift wall = q->comparison->wall_ns;

	return q->cpu_ns.before > PARALLEL_MIN * wall.before &&
	       q->cpu_ns.after / wall.after < q->cpu_ns.before / wall.before;
}

/* Work that came here from parallel code is no new work. */
static bool is_moved_work(const struct inquiry *q, const struct row *row)
{
	double grown_ns = row_grown(row, MEASURE_CPU);

	return lost_parallelism(q) && row_grown(row, MEASURE_SERIAL) >= grown_ns / 2 &&
	       shift_growth(q->cpu_ns) < grown_ns / 2;
}

static void claim_work(struct inquiry *q, const struct row *row)
{
	double grown_ns = row_grown(row, MEASURE_CPU), serial_ns = row_grown(row, MEASURE_SERIAL);
	double alike_ns =
		q->comparison->machine == MACHINE_SPEED
			? (q->comparison->common_factor - 1) * row->of[MEASURE_CPU_WALL].before
			: 0;
	double wall_ns = clamp(row_grown(row, MEASURE_CPU_WALL), 0, grown_ns);

	if (grown_ns > 0 && is_moved_work(q, row))
		wall_ns = grown_ns = 0;
	if (serial_ns > fmax(grown_ns, 0) && lost_parallelism(q))
		add_claim(q, row, RANK_STRUCTURE, CAUSE_SERIAL_PHASE, MEASURE_SERIAL)->wall_ns =
			serial_ns - fmax(grown_ns, 0);
	if (wall_ns < 0)
		q->gained_ns -= wall_ns;
	else
		q->gained_ns -= fmin(alike_ns, wall_ns);
	if (grown_ns <= alike_ns)
		return;

	struct claim *claim = add_claim(q, row, RANK_WORK, cause_of_work(q, row), MEASURE_CPU);

	claim->wall_ns = fmax(0, wall_ns - alike_ns);
	claim->unseen_ns = grown_ns - alike_ns - claim->wall_ns;
	claim->growth.value -= alike_ns;
}

static void classify_wait(const struct inquiry *q, struct claim *claim)
{
	const struct row *row = claim->row;
	double uneven_ns = row_grown(row, MEASURE_UNEVEN);

	if (row->wait_kind == WAIT_IO && !has_figure(q, with_switches) &&
	    is_kernel_time(q, row, row_grown(row, MEASURE_BLOCKED))) {
		claim->rank = RANK_WORK;
		claim->cause = CAUSE_SYSCALLS;
		claim->unseen_ns = row_grown(row, MEASURE_BLOCKED) - claim->wall_ns;
	} else if (row->wait_kind == WAIT_IO || row->wait_kind == WAIT_NONE ||
		   (row->entry->transfers && !row->entry->lateness)) {
		claim->rank = RANK_IO;
		claim->cause = CAUSE_IO_WAIT;
	} else if (row->wait_kind == WAIT_SLEEP) {
		claim->rank = RANK_SLEEP;
		claim->cause = CAUSE_SLEEP;
	} else if (row->wait_kind == WAIT_LOCK) {
		claim->rank = RANK_LOCK;
	} else if (uneven_ns > UNEVEN_MIN * q->grown_ns) {
		claim->rank = RANK_STRUCTURE;
		claim->cause = CAUSE_IMBALANCE;
		claim->wall_ns = uneven_ns;
		claim->growth = row_growth(q->sides, row, 1U << MEASURE_UNEVEN);
	} else if (row->entry->lateness) {
		claim->cause = CAUSE_IMBALANCE;
	}
}

static void claim_wait(struct inquiry *q, const struct row *row)
{
	double wall_ns =
		clamp(row_grown(row, MEASURE_BLOCKED_WALL), 0, row_grown(row, MEASURE_BLOCKED));

	if (wall_ns < 0 && (row->wait_kind == WAIT_IO || row->wait_kind == WAIT_SLEEP))
		q->gained_ns -= wall_ns;
	if (row_grown(row, MEASURE_BLOCKED) <= 0 && row_grown(row, MEASURE_UNEVEN) <= 0)
		return;

	struct claim *claim = add_claim(q, row, RANK_HAND_OVER, CAUSE_LOCK_WAIT, MEASURE_BLOCKED);

	claim->wall_ns = fmax(wall_ns, 0);
	classify_wait(q, claim);
}

/* Preemption, less that by other programs where the comparison has set it aside. */
static double contention(const struct ledger *ledger, const void *load_set_aside)
{
	return fmax(0, ledger_preempted(ledger) -
			       (*(const bool *)load_set_aside ? ledger_lost_to_load(ledger) : 0));
}

/* An iteration's added work waits for a CPU as its old work did. Returns the time that this
 * explains.
 */
static double credit_preemption(struct inquiry *q, struct shift preempted)
{
	const struct ledger *later = q->sides->of[AFTER]->at[0];
	double work_ns = 0;

	vec_each(claim, &q->claims)
		work_ns += claim->rank == RANK_WORK ? claim->wall_ns : 0;

	double crowding =
		fmin(preempted.before / q->cpu_ns.before, shift_growth(preempted) / work_ns);

	if ((later->basis != BASIS_LATENCY && !q->within_run) || !(crowding * work_ns > 0))
		return 0;
	vec_each(claim, &q->claims)
		claim->wall_ns *= claim->rank == RANK_WORK ? 1 + crowding : 1;
	return crowding * work_ns;
}

/* Preemption strikes whatever runs, so it is one claim, under the name of its worst victim. */
static void claim_contention(struct inquiry *q)
{
	const bool *set_aside = &q->comparison->load_set_aside;
	struct shift wall = sides_shift(q->sides, contention, set_aside);
	const struct row *worst = NULL;

	vec_each(row, &q->rows)
		if (!worst || row_grown(row, MEASURE_PREEMPTED_WALL) >
				      row_grown(worst, MEASURE_PREEMPTED_WALL))
			worst = row;
	if (!worst || shift_growth(wall) <= 0)
		return;

	double credited_ns = credit_preemption(q, wall);
	struct claim *claim =
		add_claim(q, worst, RANK_CONTENTION, CAUSE_CPU_CONTENTION, MEASURE_PREEMPTED);

	claim->time_ns = sides_sum(q->sides, MEASURE_PREEMPTED);
	claim->growth = sides_growth(q->sides, contention, set_aside,
				     (struct shift){ wall.before / 4, wall.after / 4 });
	claim->wall_ns = shift_growth(wall) - credited_ns;
}

/* A row that holds most of an established change was not picked from many by chance. */
static bool is_the_change(const struct inquiry *q, const struct claim *claim)
{
	return q->established && claim->wall_ns > q->grown_ns / 2 && claim->growth.value > 0 &&
	       stats_p(claim->growth) <= STATS_ALPHA;
}

/* Every row could have given a claim, so each counts as a test. */
static void test_claims(struct inquiry *q)
{
	size_t tests = q->rows.n > q->claims.n ? q->rows.n : q->claims.n;
	CLEANUP(freep) double *p = mem_zeroed(tests, sizeof(*p));

	for (size_t i = 0; i < tests; i++)
		p[i] = i < q->claims.n && q->claims.at[i].growth.value > 0
			       ? fmin(1, stats_p(q->claims.at[i].growth))
			       : 1;
	stats_holm(p, tests);
	for (size_t i = 0; i < q->claims.n; i++) {
		struct claim *claim = &q->claims.at[i];

		claim->tentative = p[i] > STATS_ALPHA && !is_the_change(q, claim);
	}
}

/* Returns the wall time that is left to explain. */
static double meet_claims_of(struct inquiry *q, enum rank rank, double left_ns)
{
	vec_each(claim, &q->claims) {
		if (claim->rank != rank)
			continue;
		if (rank != RANK_WORK)
			claim->wall_ns = clamp(claim->wall_ns, 0, fmax(left_ns, 0));
		left_ns -= claim->wall_ns;
	}
	return left_ns;
}

/* Not every dependence between threads is recorded, so added work is the likeliest cause left. */
static double meet_unseen_work(struct inquiry *q, double left_ns)
{
	double unseen_ns = 0;

	vec_each(claim, &q->claims)
		unseen_ns += claim->tentative ? 0 : claim->unseen_ns;
	if (left_ns < UNSEEN_MIN * q->grown_ns || unseen_ns <= 0)
		return left_ns;
	vec_each(claim, &q->claims)
		if (!claim->tentative)
			claim->wall_ns += claim->unseen_ns * fmin(1, left_ns / unseen_ns);
	return left_ns - unseen_ns;
}

static void meet_claims(struct inquiry *q)
{
	double left_ns = q->grown_ns + q->gained_ns;

	vec_sort(&q->claims, claims_by_rank);
	for (enum rank rank = RANK_WORK; rank < RANK_STRUCTURE; rank++)
		left_ns = meet_claims_of(q, rank, left_ns);
	/* Work that left parallel code is a gain there, yet costs no more than the change here. */
	left_ns = meet_claims_of(q, RANK_STRUCTURE, fmin(left_ns, q->grown_ns));
	meet_claims_of(q, RANK_HAND_OVER, meet_unseen_work(q, left_ns));
}

static char *copy(const char *name)
{
	return name ? mem_string(name) : NULL;
}

static void add_work_evidence(const struct inquiry *q, const struct row *row,
			      struct finding *finding)
{
	if (finding->cause == CAUSE_PAGE_FAULTS && has_figure(q, with_kernel))
		finding->faults = row->of[MEASURE_FAULTS];
	if (finding->cause != CAUSE_SLOWER_CALLS && finding->cause != CAUSE_OWN_CODE)
		return;

	const char *within = row_within(q->sides, row);
	const struct spot *own = path_own_spot(&finding->path);

	counters_compare(q->sides, row, &finding->counters);
	if (finding->cause == CAUSE_OWN_CODE && own && !own->line)
		finding->under = row_under(q->sides, row);
	/* A call through a pointer has no symbol but that of the code that ran. */
	if (!finding->function && finding->cause == CAUSE_SLOWER_CALLS)
		finding->function = copy(within);
	else if (!same_name(within, finding->function))
		finding->within = copy(within);
}

/* As a share of the change. */
static double wall_error(const struct inquiry *q)
{
	const struct comparison *c = q->comparison;

	return fmin(1, (c->high - c->low) / 2 / fabs(c->change));
}

static void add_finding(const struct inquiry *q, const struct claim *claim, finding_list *findings)
{
	const struct row *row = claim->row, *driver = NULL;
	const struct entry *entry = row->entry;
	struct finding *finding = findings_add(findings, claim->cause, entry->component,
					       entry->function, entry->caller);

	finding->wall_ns = claim->wall_ns;
	finding->error_ns = stats_margin(claim->growth, STATS_ALPHA) *
			    fmin(1, claim->wall_ns / fabs(claim->growth.value));
	/* A wait gets what work leaves of the change, which is no surer than the change. */
	if (claim->rank != RANK_WORK)
		finding->error_ns = fmax(finding->error_ns, wall_error(q) * claim->wall_ns);
	if (q->sides->of[BEFORE]->n < 2 || q->sides->of[AFTER]->n < 2)
		finding->error_ns = NAN;
	row_path(q->sides, &q->rows, row,
		 cause_is_waiting(claim->cause) ? MEASURE_BLOCKED : MEASURE_CPU, &finding->path);
	finding->tentative = claim->tentative;
	finding->time_ns = claim->time_ns;
	if (entry->caller && entry->function && claim->cause != CAUSE_CPU_CONTENTION &&
	    !(row->moved_ns > 0))
		finding->calls = row->of[MEASURE_CALLS];
	vec_each(outer, &q->rows)
		if (row_drives(outer, row) && (!driver || row_drives(outer, driver)))
			driver = outer;
	finding->driver = driver ? copy(driver->entry->function) : NULL;
	if (claim->rank == RANK_WORK)
		add_work_evidence(q, row, finding);
	else if (claim->rank != RANK_CONTENTION && claim->cause != CAUSE_SERIAL_PHASE)
		finding_blame(finding, entry->blame_component, entry->blame_function);
	finding_explain(finding, claim_reason(q, claim), &q->conduct[BEFORE], &q->conduct[AFTER]);
	if (finding->reason == REASON_DEVICE_SYNC)
		claims_blame_device(q, finding);
}

/* What may be noise is told only of a real change that the machine's speed does not explain. */
static double least_tentative(const struct inquiry *q)
{
	if (!q->established || q->comparison->machine == MACHINE_SPEED)
		return INFINITY;
	vec_each(claim, &q->claims)
		if (claim->wall_ns >= LEADING_MIN * q->grown_ns)
			return TENTATIVE_MIN * q->grown_ns;
	return INFINITY;
}

void causes_find(const struct sides *sides, const struct diff_options *options,
		 struct comparison *comparison)
{
	struct inquiry q = {
		.sides = sides,
		.comparison = comparison,
		.grown_ns = shift_growth(comparison->wall_ns),
		.cpu_ns = sides_sum(sides, MEASURE_CPU),
		.within_run = options->established,
		.established = options->established || comparison->verdict >= VERDICT_SLOWER,
	};
	double least_ns = EFFECT_MIN * comparison->wall_ns.before;

	rows_match(sides, NOTABLE_SHARE * comparison->wall_ns.before, &q.rows);
	claims_hear_runtimes(&q);
	vec_each(row, &q.rows) {
		claim_work(&q, row);
		claim_wait(&q, row);
	}
	claim_contention(&q);
	test_claims(&q);
	meet_claims(&q);
	claims_fold_consequences(&q);

	double tentative_ns = least_tentative(&q);

	vec_each(claim, &q.claims)
		if (claim->wall_ns >= fmax(least_ns, EFFECT_MIN * q.grown_ns) &&
		    (!claim->tentative || claim->wall_ns >= tentative_ns))
			add_finding(&q, claim, &comparison->findings);
	findings_rank(&comparison->findings);
	vec_free(&q.claims);
	vec_free(&q.rows);
}
