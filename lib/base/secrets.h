/*
 * Masks the credentials in a command line. Where it cannot tell how far one reaches, it masks more.
 * Each result is the caller's to free.
 */
#pragma once

#include <stdbool.h>

#define SECRET_MASK "REDACTED"

/* What the words so far say of the next. All zeroes is the start of a command. */
struct secrets_state {
	unsigned programs; /* those with options of their own that were named, a bit each */
	unsigned words, depth;
	enum {
		NEXT_ANY,
		NEXT_SECRET,
		NEXT_LOGIN,
		NEXT_SCRIPT
	} next;
	bool in_shell;
};

/* The next of a command's arguments. */
char *secrets_mask_word(struct secrets_state *state, const char *word);

/* Text that a shell would split into words. */
char *secrets_mask_script(const char *script);

/* Arguments that were joined by spaces, with no quoting to tell where each ends. */
char *secrets_mask_joined(const char *text);
