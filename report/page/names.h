/* Names from the input, made fit to show. Each result is the caller's to free. */
#pragma once

#include <stddef.h>

#include "lib/base/escape.h"
#include "lib/base/utf8.h"

/* The width on a terminal of a printable name. */
size_t name_width(const char *name);

/* How many bytes of a printable name fit in a width. */
size_t name_fitting(const char *name, size_t width);

/* A printable name in at most `width` columns: without its middle, or a library's end. */
char *name_shortened(const char *name, size_t width);

/* Likewise for a demangled one: without template arguments, and then without outer scopes. */
char *symbol_shortened(const char *name, size_t width);

/* A symbol as linked, demangled and shortened to stand in a sentence. */
char *symbol_in_sentence(const char *symbol);
