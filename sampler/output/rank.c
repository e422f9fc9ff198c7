#include "sampler/output/rank.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/timex.h>
#include <sys/utsname.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/recording/job.h"
#include "lib/formats/recording/stream.h"
#include "sampler/cli/options.h"
#include "sampler/output/folder.h"

struct launcher {
	const char *rank, *count;
	bool needs_count; /* its rank is also set where there is no parallel job */
};

/* An MPI's own come first: it may have been started by one task of Slurm's. */
static const struct launcher launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false },
	{ "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", false },
	{ "PMI_RANK", "PMI_SIZE", false },
	{ "RANK", "WORLD_SIZE", true },
	{ "FLUX_TASK_RANK", "FLUX_JOB_SIZE", true },
	{ "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", false },
	{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true },
	{ "PALS_RANKID", NULL, false },
	{ "ALPS_APP_PE", NULL, false },
	{ "PMIX_RANK", NULL, false },
};

/* Together they tell one job from the one that used the folder before. */
static const char *const job_variables[] = {
	"PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID",
	"FLUX_JOB_ID",    "PALS_APID",    "ALPS_APP_ID",
};

static long long number_in(const char *variable)
{
	const char *text = variable ? getenv(variable) : NULL;
	char *end;

	if (!text || !*text)
		return -1;

	long long number = strtoll(text, &end, 10);

	return *end || number < 0 ? -1 : number;
}

static void find_number(struct rank *rank)
{
	for (const struct launcher *at = launchers; at < launchers + ARRAY_SIZE(launchers); at++) {
		long long number = number_in(at->rank), count = number_in(at->count);

		if (number < 0 || (at->needs_count && count < 0))
			continue;
		/* A job of one, such as an interactive shell, is recorded as usual. */
		if (count != 1) {
			rank->number = number;
			rank->count = count;
		}
		return;
	}
}

static char *find_job(void)
{
	char *job = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(job_variables); i++) {
		const char *value = getenv(job_variables[i]);

		if (value) {
			CLEANUP(freep) char *before = job;

			job = mem_format("%s%s%s", before ? before : "", before ? "." : "", value);
		}
	}
	return job;
}

void rank_find(struct rank *rank, const struct options *options)
{
	struct utsname system;

	*rank = (struct rank){ .number = -1, .count = -1, .folder_fd = -1 };
	uname(&system);
	if (options->part && *options->part) {
		rank->path = mem_format("%s/" JOB_PART_PREFIX "%s", options->output, options->part);
		return;
	}
	find_number(rank);
	if (rank->number >= 0) {
		rank->job = find_job();
		rank->path =
			mem_format("%s/" JOB_PART_PREFIX "%lld", options->output, rank->number);
	} else if (options->part) {
		rank->path = mem_format("%s/" JOB_PART_PREFIX "%s-%d", options->output,
					system.nodename, getpid());
	}
}

int rank_join(struct rank *rank, const char *folder, struct error *err)
{
	rank->folder_fd = folder_share(folder, err);
	return rank->folder_fd < 0 ? rank->folder_fd : 0;
}

static void put_number(struct stream *stream, const char *key, long long number)
{
	CLEANUP(freep) char *text = mem_format("%lld", number);

	if (number >= 0)
		stream_put(stream, &(struct record){ .kind = RECORD_FACT, .fact = { key, text } });
}

/* The kernel's bound on how far the wall clock is from true time, if anything keeps it there. */
static long long clock_error_ns(void)
{
	struct ntptimeval clock;
	int state = ntp_gettime(&clock);

	return state < 0 || state == TIME_ERROR ? -1 : clock.maxerror * NS_PER_US;
}

void rank_put_facts(const struct rank *rank, struct stream *stream)
{
	if (!rank->path)
		return;
	put_number(stream, FACT_RANK, rank->number);
	put_number(stream, FACT_RANKS, rank->count);
	put_number(stream, FACT_CLOCK_ERROR, clock_error_ns());
	if (rank->job)
		stream_put(stream, &(struct record){ .kind = RECORD_FACT,
						     .fact = { FACT_JOB, rank->job } });
}

void rank_release(struct rank *rank)
{
	fd_closep(&rank->folder_fd);
	free(rank->job);
	free(rank->path);
}
