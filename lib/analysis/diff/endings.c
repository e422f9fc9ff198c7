#include "lib/analysis/diff/endings.h"

#include <sys/wait.h>

#include "lib/base/util.h"

#define SHELL_SIGNAL_BASE 128

static int status_of(const struct profile *profile, const struct run *run)
{
	int status = (int)(run->end.status & 0xffff);

	if (profile->source != SOURCE_RECORDING)
		return 0;
	if (!run->complete)
		return STATUS_UNFINISHED;
	if (run->end.ending != ENDING_AWAITED)
		return 0;
	return WIFSIGNALED(status) ? SHELL_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static struct ended_run *find(const struct side_runs *side, size_t number)
{
	size_t after = count_upto(&side->ended, .number, number);

	return after && side->ended.at[after - 1].number == number ? &side->ended.at[after - 1]
								   : NULL;
}

void endings_list(const struct profile *profile, size_t only, struct side_runs *out)
{
	profile_each(run, &profile->runs) {
		if (only && run->number != only)
			continue;

		struct ended_run *ended = find(out, run->number) ?: vec_add(&out->ended);

		if (!ended->status)
			*ended = (struct ended_run){ .number = run->number,
						     .status = status_of(profile, run),
						     .run = run };
	}
}

static int commonest(const struct side_runs *side)
{
	size_t runs[EXIT_STATUSES] = { 0 };
	int best = 0;

	vec_each(ended, &side->ended)
		if (ended->status != STATUS_UNFINISHED)
			runs[ended->status]++;
	for (int status = 1; status < EXIT_STATUSES; status++)
		if (runs[status] > runs[best])
			best = status;
	return best;
}

int endings_usual(const struct side_runs *base, const struct side_runs *new)
{
	return commonest(base) == commonest(new) ? commonest(base) : 0;
}

static void mark(struct side_runs *side, const struct status_set *ok)
{
	vec_each(ended, &side->ended) {
		ended->good = ended->status != STATUS_UNFINISHED && ok->has[ended->status];
		side->good += ended->good;
		side->failed += !ended->good && ended->status != STATUS_UNFINISHED;
	}
}

/* With no `other` side, a run needs no partner. */
static bool is_kept(const struct ended_run *ended, const struct side_runs *other)
{
	const struct ended_run *partner = other ? find(other, ended->number) : ended;

	return ended->good && partner && partner->good;
}

static void keep(struct side_runs *side, const struct side_runs *other)
{
	size_t kept = 0;

	for (size_t i = 0; i < side->ledgers.n; i++) {
		if (is_kept(&side->ended.at[i], other))
			side->ledgers.at[kept++] = side->ledgers.at[i];
		else
			ledger_free(side->ledgers.at[i]);
	}
	side->ledgers.n = kept;
}

bool endings_sift(struct side_runs *base, struct side_runs *new, const struct status_set *ok,
		  bool paired)
{
	size_t pairs = 0;

	mark(base, ok);
	mark(new, ok);
	vec_each(ended, &base->ended)
		pairs += is_kept(ended, new);
	paired &= pairs > 1;
	keep(base, paired ? new : NULL);
	keep(new, paired ? base : NULL);
	return paired;
}

void side_runs_release(struct side_runs *side)
{
	vec_free(&side->ended);
	ledgers_free(&side->ledgers);
}
