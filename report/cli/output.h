/* A file that appears whole or not at all, so that a failed report spoils no earlier one. */
#pragma once

#include <stdio.h>

struct error;
struct page;

/* All zeroes is a closed one. */
struct output {
	FILE *file;
	char *path;      /* NULL for standard output */
	char *temporary; /* NULL where the path is written directly: a pipe, a device, a link */
};

/* A NULL path, or "-", is standard output. */
int output_open(struct output *output, const char *path, struct error *err);

/* Closes the file and gives it its name. Fails if any write did. */
int output_commit(struct output *output, struct error *err);

/* Removes what was not committed. Call it in either case. */
void output_discard(struct output *output);

/* The exit status of a page that went to a file or a program. If not 0, tells the user why. */
int output_conclude(const struct page *page);
