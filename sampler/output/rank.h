/* Under a launcher, each rank records to a part of its own, inside the folder that -o names. */
#pragma once

struct error;
struct options;
struct stream;

struct rank {
	long long number, count; /* -1 if unknown */
	unsigned on_host;        /* how many ranks run here, at most; 0 if this is none */
	char *job;               /* the launcher's name for this job; may be NULL */
	char *path;              /* of the part; NULL if this recorder is no rank */
	/* As the facts in job.h; NULL or -1 if unknown. */
	char *launcher;
	long long launched_ns, replaced_ns, generation;
	int folder_fd; /* locked against a lone recorder; -1 before rank_join */
};

/* Reads the launcher's variables and --part. */
void rank_find(struct rank *rank, const struct options *options);

/* Makes the folder that the ranks share, unless another has. */
int rank_join(struct rank *rank, const char *folder, struct error *err);

void rank_put_facts(const struct rank *rank, struct stream *stream);
void rank_release(struct rank *rank);
