/* A file that appears whole or not at all, so that a failed report spoils no earlier one. */
#pragma once

#include <stdio.h>

struct error;
struct page;
struct request;

/* All zeroes is a closed one. */
struct output {
	FILE *file;
	char *path;   /* as given; NULL for standard output */
	char *target; /* the file that it replaces, past any links; NULL for a pipe or a device */
	char *temporary; /* its name until then, if it has one */
};

/*
 * A NULL path, or "-", is standard output. Refuses, with -EINVAL, a file that the request reads or
 * that belongs to a recording. The new file is no more readable than what the request reads.
 */
int output_open(struct output *output, const char *path, const struct request *request,
		struct error *err);

/* Closes the files and then, if no write to any of them failed, gives them their names. */
int output_commit(struct output *outputs, size_t count, struct error *err);

/* Removes what was not committed. Call it in either case. */
void output_discard(struct output *output);

/* The exit status of a page that went to a file or a program. If not 0, tells the user why. */
int output_conclude(const struct page *page);
