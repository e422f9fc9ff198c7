#include "sampler/output/rank.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/timex.h>
#include <sys/utsname.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/recording/job.h"
#include "lib/formats/recording/stream.h"
#include "sampler/cli/options.h"
#include "sampler/output/folder.h"

#define JOB_VARIABLE "SCALER_JOB"
#define STAT_START_FIELD 22 /* in proc_pid_stat(5) */

struct launcher {
	const char *rank, *count, *on_host;
	bool needs_count; /* its rank is also set where there is no parallel job */
};

/* An MPI's own come first: it may have been started by one task of Slurm's. */
static const struct launcher launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", false },
	{ "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", false },
	{ "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", false },
	{ "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", true },
	{ "FLUX_TASK_RANK", "FLUX_JOB_SIZE", NULL, true },
	{ "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_SIZE", false },
	{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", true },
	{ "PALS_RANKID", NULL, "PALS_LOCAL_SIZE", false },
	{ "ALPS_APP_PE", NULL, NULL, false },
	{ "PMIX_RANK", NULL, NULL, false },
};

/* Together they tell one job from the one that used the folder before. */
static const char *const job_variables[] = {
	"PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID",       "FLUX_JOB_ID",
	"PALS_APID",      "ALPS_APP_ID",  "TORCHELASTIC_RUN_ID",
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

/*
 * Slurm lists every node's, as in "64(x3),32", and the first has the most. A launcher that does not
 * say is taken to put one on each CPU.
 */
static unsigned count_on_host(const char *variable, long long count)
{
	const char *text = variable ? getenv(variable) : NULL;
	long long here = text ? strtoll(text, NULL, 10) : 0;
	long long cpus = sysconf(_SC_NPROCESSORS_ONLN);

	return here > 0 ? MIN(here, INT32_MAX) : count > 0 ? MIN(count, cpus) : cpus;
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
			rank->on_host = count_on_host(at->on_host, count);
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

/* In clock ticks since boot, or -1. It tells a process from an earlier one with its id. */
static long long start_time(pid_t pid)
{
	CLEANUP(freep) char *path = mem_format("/proc/%d/stat", pid);
	CLEANUP(fd_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[1024] = "";
	const char *field = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;

	for (int number = 2; field && number < STAT_START_FIELD; number++)
		field = strchr(field + 1, ' ');
	return field ? strtoll(field, NULL, 10) : -1;
}

static bool is_shell(pid_t pid)
{
	CLEANUP(freep) char *link = mem_format("/proc/%d/exe", pid);
	struct stat program, shell;
	bool found = stat(link, &program) < 0;

	for (const char *path; !found && (path = getusershell());)
		found = stat(path, &shell) == 0 && shell.st_dev == program.st_dev &&
			shell.st_ino == program.st_ino;
	endusershell();
	return found;
}

/*
 * A launcher such as xargs or make starts one job, but a shell starts one after another. An
 * interactive one gives each its own process group. In a script, only a name that is used again
 * tells of the next job, so parts with none have no launcher.
 */
static char *find_launcher(const char *host, bool is_named)
{
	pid_t parent = getppid();
	bool shell = is_shell(parent);

	if (parent <= 1 || (shell && !is_named))
		return NULL;
	return mem_format("%s:%d:%lld:%d", host, parent, start_time(parent), shell ? getpgrp() : 0);
}

static void look_at_previous(struct rank *rank)
{
	CLEANUP(job_release) struct job job = { 0 };
	const char *path = rank->path;
	struct error unused;

	if (job_open(&job, &path, 1, &(struct job_choice){ 0 }, &unused) < 0)
		return;

	const struct job_part *previous = job.parts.at;

	rank->replaced_ns = previous->launched_ns;
	if (!strcmp(previous->job, rank->job ?: "") && previous->ranks == rank->count &&
	    (rank->number >= 0 || !strcmp(previous->launcher, rank->launcher ?: "")))
		rank->generation = previous->generation + 1;
}

static void place_in_job(struct rank *rank, const char *host, bool is_named)
{
	const char *declared = getenv(JOB_VARIABLE);

	rank->launched_ns = clock_ns(CLOCK_REALTIME);
	if (declared && *declared) {
		rank->job = mem_string(declared);
		return;
	}
	if (rank->number >= 0)
		rank->job = find_job();
	else
		rank->launcher = find_launcher(host, is_named);
	look_at_previous(rank);
}

void rank_find(struct rank *rank, const struct options *options)
{
	bool is_named = options->part && *options->part;
	struct utsname system;

	*rank = (struct rank){ .number = -1, .count = -1, .replaced_ns = -1, .folder_fd = -1 };
	uname(&system);
	if (!is_named)
		find_number(rank);
	if (is_named)
		rank->path = mem_format("%s/" JOB_PART_PREFIX "%s", options->output, options->part);
	else if (rank->number >= 0)
		rank->path =
			mem_format("%s/" JOB_PART_PREFIX "%lld", options->output, rank->number);
	else if (options->part)
		rank->path = mem_format("%s/" JOB_PART_PREFIX "%s-%d", options->output,
					system.nodename, getpid());
	if (rank->path)
		place_in_job(rank, system.nodename, is_named);
}

int rank_join(struct rank *rank, const char *folder, struct error *err)
{
	rank->folder_fd = folder_share(folder, err);
	return rank->folder_fd < 0 ? rank->folder_fd : 0;
}

static void put_text(struct stream *stream, const char *key, const char *text)
{
	if (text)
		stream_put(stream, &(struct record){ .kind = RECORD_FACT, .fact = { key, text } });
}

static void put_number(struct stream *stream, const char *key, long long number)
{
	CLEANUP(freep) char *text = mem_format("%lld", number);

	put_text(stream, key, number >= 0 ? text : NULL);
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
	put_number(stream, FACT_LAUNCHED, rank->launched_ns);
	put_number(stream, FACT_REPLACED, rank->replaced_ns);
	put_number(stream, FACT_GENERATION, rank->generation);
	put_number(stream, FACT_CLOCK_ERROR, clock_error_ns());
	put_text(stream, FACT_JOB, rank->job);
	put_text(stream, FACT_LAUNCHER, rank->launcher);
}

void rank_release(struct rank *rank)
{
	fd_closep(&rank->folder_fd);
	free(rank->job);
	free(rank->launcher);
	free(rank->path);
}
