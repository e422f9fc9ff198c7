/* Keeping a name harmless in a terminal or a command. Each result is the caller's to free. */
#pragma once

#include <stdbool.h>
#include <wchar.h>

/* With \xNN for each byte that the locale cannot print or that would steer a terminal. */
char *name_printable(const char *name);

/* As one word for a shell, in printable ASCII. */
char *name_quoted(const char *name);

/* With \xNN for each byte where `accept` finds no character; else that returns its length. */
char *escape_bytes(const char *text, size_t (*accept)(const char *));

/* Whether a character is a control, ends a line, or sets the direction of text. */
bool character_steers(wchar_t c);

/* The length in bytes of the locale's next character, or 0. */
size_t character_at(const char *text, wchar_t *character);
