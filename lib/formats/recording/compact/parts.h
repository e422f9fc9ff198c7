/* What the files of lib/formats/recording/compact/ share. */
#pragma once

#include <stdbool.h>

#include "lib/base/vec.h"
#include "lib/formats/recording/compact/fold.h"
#include "lib/formats/recording/records.h"

struct index;
struct perf_item;

struct member {
	struct record_thread record; /* with its last name, which it owns */
	int64_t end_ns;              /* 0 while it lives */
	struct member *heir;         /* that gets its rows: itself, unless it has been merged */
};

/* A process or a thread began. */
struct birth {
	struct record_process process;
	struct member *member; /* NULL for a process */
};

struct census {
	struct index *by_id;
	VEC(struct birth) births;
	int64_t merged;
};

/* census.c: the threads and processes. Give it all their records, settle it, and then write it. */
void census_take(struct census *census, const struct record *record);
void census_settle(struct census *census);
void census_write(const struct census *census, struct stream *stream);
void census_release(struct census *census);
struct member *census_find(const struct census *census, int64_t id); /* or NULL */
int64_t census_heir(const struct census *census, int64_t id);

/* sums.c: rows, summed by their kind and key. All zeroes is an empty one. */
struct sums {
	struct index *index;
	VEC(struct record *) rows;
};

void sums_add(struct sums *sums, const struct record *row);
void sums_write(struct sums *sums, struct stream *stream);
void sums_release(struct sums *sums);

/* samples.c: turns samples into rows. */
struct sample_folder;
struct sample_folder *sample_folder_new(const struct fold_job *job, struct census *census,
					struct sums *sums);
void sample_folder_take(struct sample_folder *folder, const struct record *record);
/* Writes the threads and maps that are alive at that time. */
void sample_folder_write(struct sample_folder *folder, int64_t time_ns);
void sample_folder_free(struct sample_folder *folder);
