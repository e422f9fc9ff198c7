/* The last lines that the command and the recorder wrote to their terminal, as plain text. */
#pragma once

#include <regex.h>
#include <stdio.h>

#include "lib/base/vec.h"

#define TRANSCRIPT_LINE_MAX 1024 /* bytes; a longer one is broken */

struct transcript {
	VEC(char *) lines;                  /* printable */
	size_t dropped;                     /* before those */
	char open[TRANSCRIPT_LINE_MAX + 1]; /* the line that has not ended, as it came */
	size_t open_size;
	regex_t steering;
};

void transcript_init(struct transcript *transcript);
void transcript_add(struct transcript *transcript, const char *bytes, size_t size);

/* The line that has not ended, such as a prompt, for the caller to free. */
char *transcript_open_line(const struct transcript *transcript);

/* Writes the lines that have ended, and forgets them. */
void transcript_flush(struct transcript *transcript, FILE *out);

/* Writes all that is left, and frees. */
void transcript_finish(struct transcript *transcript, FILE *out);
