/* What happens only on a terminal: its width, colour, the pager and progress. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum colour_choice {
	COLOUR_AUTO,
	COLOUR_ALWAYS,
	COLOUR_NEVER,
};

/* Of standard output; else $COLUMNS, else 80. */
size_t terminal_width(void);

bool terminal_wants_colour(enum colour_choice choice);

/* Writes to standard output: through $PAGER if allowed and the text is taller than the screen. */
void terminal_write(const char *text, size_t size, bool may_page);

/* Shows how far reading has come, once it has lasted long enough to wonder. */
void terminal_progress(double share);
void terminal_progress_end(void);
