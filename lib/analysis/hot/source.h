/* The text of a source file that a profile names, from this machine. */
#pragma once

#include "lib/profile/stack.h"

enum source_match {
	SOURCE_MISSING,
	SOURCE_UNCHANGED,
	SOURCE_CHANGED,   /* since the recording, or between the build and that */
	SOURCE_UNCHECKED, /* the input does not say what it held */
};

struct source_text {
	enum source_match state;
	char *bytes;
	VEC(const char *) lines; /* without their ends; line 1 is the first */
};

/* A file that is not at its path is looked for under the current folder, by the path's end. */
void source_read(const struct source_file *file, struct source_text *out);
void source_release(struct source_text *text);

/* NULL past the end. */
static inline const char *source_line(const struct source_text *text, int line)
{
	return line > 0 && (size_t)line <= text->lines.n ? text->lines.at[line - 1] : NULL;
}
