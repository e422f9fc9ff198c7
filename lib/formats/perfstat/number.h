/* Numbers as any locale writes them: 1,234.5 and 1.234,5, 1 234,5 and 1'234.5, 12,34,567. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Removes the spaces and apostrophes that group digits, and makes every other space a plain one. */
void number_ungroup(char *text);

/* Whether a word is a number, with points and commas in whichever roles. */
bool number_is(const char *word);

/* The decimal mark that a number proves its writer to use, or 0. */
char number_mark(const char *word);

/* Whether it depends on that mark, as 1,234 does. */
bool number_is_ambiguous(const char *word);

/* `mark` is used only for an ambiguous number; with 0, that is a whole one. NAN if it is none. */
double number_read(const char *word, char mark);
