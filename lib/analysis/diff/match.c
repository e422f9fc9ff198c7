#include "lib/analysis/diff/match.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "lib/base/memory.h"
#include "lib/base/util.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define RUST_HASH_DIGITS 16
#define WHEEL_HASH_DIGITS 8 /* as auditwheel renames a library: libz-a147dcb0.so */

/* The length of the version that a text begins with, or 0. A lone number may tell two apart. */
static size_t version_length(const char *text)
{
	size_t length = strspn(text, DIGITS);
	bool dotted = false;

	if (*text == '-') {
		size_t hash = strspn(text + 1, HEX_DIGITS);

		if (hash == WHEEL_HASH_DIGITS || hash == RUST_HASH_DIGITS)
			return 1 + hash;
		length = isdigit((unsigned char)text[1]) ? version_length(text + 1) : 0;
		return length ? 1 + length : 0;
	}
	for (; length && text[length] == '.' && isdigit((unsigned char)text[length + 1]);
	     dotted = true)
		length += 1 + strspn(text + length + 1, DIGITS);
	return dotted ? length : 0;
}

char *match_component(const char *name)
{
	char *key = mem_string(name), *to = key;

	while (*name) {
		size_t digits = strspn(name, DIGITS), version = version_length(name);

		if (!strncmp(name, ".so.", 4) && isdigit((unsigned char)name[4])) {
			to = stpcpy(to, ".so");
			break;
		}
		if (version) {
			name += version;
		} else {
			to = mempcpy(to, name, digits ? digits : 1);
			name += digits ? digits : 1;
		}
	}
	*to = '\0';
	return key;
}

static void drop_rust_hash(char *key)
{
	size_t length = strlen(key), tail = strlen("17h") + RUST_HASH_DIGITS + strlen("E");
	char *hash = length > tail ? key + length - tail : NULL;

	if (hash && !strncmp(key, "_ZN", 3) && !strncmp(hash, "17h", 3) &&
	    strspn(hash + 3, HEX_DIGITS) == RUST_HASH_DIGITS)
		*hash = '\0';
}

/* ICU's functions are u_name_72, ucol_name_72 and so on. */
static void drop_icu_version(char *key)
{
	char *last = strrchr(key, '_');

	if (key[0] == 'u' && last && last != strchr(key, '_') && strlen(last) == 3 &&
	    strspn(last + 1, DIGITS) == 2 && strcmp(last, "_16") != 0 && strcmp(last, "_32") != 0)
		*last = '\0';
}

char *match_symbol(const char *name)
{
	static const char *const suffixes[] = {
		".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", ".__uniq.", ".cold",
	};
	char *key = mem_string(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *suffix = strstr(key, suffixes[i]);

		if (suffix && !isalpha((unsigned char)suffix[strlen(suffixes[i])]))
			*suffix = '\0';
	}
	drop_rust_hash(key);
	drop_icu_version(key);
	return key;
}
