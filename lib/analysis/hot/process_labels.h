/* Short names that tell a program's processes apart: "cc1 parser.c", "postgres: checkpointer". */
#pragma once

#include "lib/profile/profile.h"

/* All zeroes is an empty one. */
struct process_labels {
	VEC(char *) of; /* by a process's index; NULL where its command line was not seen */
};

void process_labels_init(struct process_labels *labels, const struct profile *profile);
void process_labels_release(struct process_labels *labels);

/*
 * The label of the process that has most of some time, given by a process's index, if others ran
 * the same program and the label tells it from them; else NULL. For the caller to free.
 */
char *process_with_most(const struct profile *profile, const double *times);
