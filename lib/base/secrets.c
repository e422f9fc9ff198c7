#include "lib/base/secrets.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/escape.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

#define DEPTH_MAX 8 /* of scripts within scripts; a deeper one is masked whole */
#define SPACES " \t\n"
#define OPERATORS ";|&()<>`"
#define ISSUED_LENGTH_MIN 20

/* How a part of a name ends if its value is a secret: PGPASSWORD, --api-key, db.storePass. */
static const char *const secret_endings[] = {
	"password", "passwords",     "passwd",     "pass",        "passphrase", "passcode",
	"passin",   "passout",       "pw",         "pwd",         "secret",     "secrets",
	"token",    "key",           "auth",       "bearer",      "cookie",     "cred",
	"creds",    "authorization", "credential", "credentials", "signature",  "jwt",
};
static const char *const secret_parts[] = { "sig", "pat", "pin", "otp" };

/* A name that ends in one of these says where a secret is, or what it is like. */
static const char *const harmless_ends[] = { "file", "path", "dir",   "stdin", "fd",
					     "size", "type", "count", "length" };

/* How the tokens of well-known services begin. */
static const char *const issued[] = { "ghp_",   "gho_",  "ghs_",   "ghu_", "github_pat_",
				      "glpat-", "xoxb-", "xoxp-",  "sk-",  "sk_live_",
				      "hf_",    "npm_",  "pypi-A", "AKIA", "ASIA",
				      "AIza",   "eyJ" };

/* Options that hold a secret only for some programs. */
static const struct {
	const char *program, *option;
	bool attached_only;
} options[] = {
	{ "@(mysql*|mariadb*|7z|7z[arz]|?(un)rar)", "-p", true },
	{ "@(sshpass|mongo*|login)", "-p", false },
	{ "@(redis|valkey|keydb)-*", "-a", false },
	{ "memtier_benchmark", "-a", false },
	{ "@(?(un)zip|sqlcmd|bcp|mosquitto_*|ipmitool)", "-P", false },
	{ "ldap*", "-w", false },
	{ "openssl", "-k", false },
	{ "openssl", "-K", false },
	{ "curl", "-b", false },
	{ "ab", "-A", false },
};

#define SHELLS "@(?(a|ba|da|k|mk|z|c|tc|fi)sh|su|runuser)"
#define LOGIN_OPTIONS "@(-*([a-zA-Z])u|-U|--user|--proxy-user)"

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool is_name_character(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (is_name_character(text[length]))
		length++;
	return length;
}

static bool is_among(const char *const *words, size_t count, const char *part, size_t length,
		     bool as_ending)
{
	for (size_t i = 0; i < count; i++) {
		size_t own = strlen(words[i]);

		if ((as_ending ? own <= length : own == length) &&
		    !strncasecmp(part + length - own, words[i], own))
			return true;
	}
	return false;
}

#define IS_AMONG(words, part, length, as_ending) \
	is_among(words, ARRAY_SIZE(words), part, length, as_ending)

/* A name's parts are its runs of letters, cut also where camel case turns to a capital. */
static bool names_secret(const char *name, size_t length)
{
	bool found = false, harmless = false;

	for (size_t at = 0, end; at < length; at = end) {
		end = at + 1;
		if (!isalpha((unsigned char)name[at]))
			continue;
		while (end < length && isalpha((unsigned char)name[end]) &&
		       !(isupper((unsigned char)name[end]) &&
			 islower((unsigned char)name[end - 1])))
			end++;
		found |= IS_AMONG(secret_endings, name + at, end - at, true) ||
			 IS_AMONG(secret_parts, name + at, end - at, false);
		harmless = IS_AMONG(harmless_ends, name + at, end - at, false);
	}
	return found && !harmless;
}

/* Puts the mask in place of a part of the text, and returns the offset after it. */
static size_t mask_range(char **text, size_t from, size_t to)
{
	CLEANUP(freep) char *before = *text;

	*text = mem_format("%.*s" SECRET_MASK "%s", (int)from, before, before + to);
	return from + strlen(SECRET_MASK);
}

static bool is_issued(const char *name, size_t length)
{
	for (size_t i = 0; length >= ISSUED_LENGTH_MIN && i < ARRAY_SIZE(issued); i++)
		if (!strncmp(name, issued[i], strlen(issued[i])))
			return true;
	return false;
}

/* After the name in NAME=VALUE, NAME: VALUE or "NAME": VALUE, how far on the value is; else 0. */
static size_t to_value(const char *text)
{
	size_t at = strspn(text, "\\\"'] ");

	if ((text[at] != '=' && text[at] != ':') || !strncmp(text + at, "://", 3))
		return 0;
	at += 1 + strspn(text + at + 1, " ");
	return text[at] ? at : 0;
}

/* A value lasts to the end of the word, except in a URL's query. */
static void mask_named_values(char **text)
{
	bool in_query = false;

	for (size_t at = 0; (*text)[at];) {
		const char *name = *text + at;
		size_t length = name_length(name);
		size_t gap = length && names_secret(name, length) ? to_value(name + length) : 0;
		size_t value = at + length + gap;

		if (gap) {
			at = mask_range(text, value,
					value + strcspn(*text + value, in_query ? "&" : ""));
		} else if (is_issued(name, length)) {
			at = mask_range(text, at, at + length);
		} else {
			in_query = *name == '?' || (in_query && !isspace((unsigned char)*name));
			at += length ?: 1;
		}
	}
}

/* The length of what comes before the @ of a URL's host. A password may hold an @ or a slash. */
static size_t login_length(const char *text)
{
	size_t host = strcspn(text, "/?#" SPACES), end = strcspn(text, SPACES);
	const char *colon = memchr(text, ':', host);
	bool has_password =
		colon && *text != '[' && colon + 1 + strspn(colon + 1, "0123456789") != text + host;
	const char *at = memrchr(text, '@', has_password ? end : host);

	return at ? (size_t)(at - text) : 0;
}

static void mask_logins(char **text)
{
	const char *scheme;

	for (size_t at = 0; (scheme = strstr(*text + at, "://"));) {
		size_t length = login_length(scheme + 3);

		at = (size_t)(scheme + 3 - *text);
		if (length)
			at = mask_range(text, at, at + length);
	}
	if (strstr(*text, "://") || strpbrk(*text, SPACES))
		return;

	/* With no scheme: user:password@host, and Oracle's thin:user/password@host. */
	size_t start = (*text)[name_length(*text)] == '=' ? name_length(*text) + 1 : 0;
	const char *login = *text + start, *end = strrchr(login, '@');

	if (end && login[name_length(login)] == ':')
		mask_range(text, start, (size_t)(end - *text));
}

/* Reads one of a script's words into `word`, without its quotes, and returns where it ends. */
static const char *read_word(const char *at, char *word)
{
	for (char quote = 0; *at && (quote || !strchr(SPACES OPERATORS, *at)); at++) {
		if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '\'' || *at == '"'))
			quote = *at;
		else if (*at == '\\' && quote != '\'' && at[1])
			*word++ = *++at;
		else
			*word++ = *at;
	}
	*word = '\0';
	return at;
}

/* Words that hold no secret stay as they were typed. */
static char *mask_script(const char *script, unsigned depth)
{
	if (depth > DEPTH_MAX)
		return mem_string(SECRET_MASK);

	CLEANUP(freep) char *word = mem_zeroed(strlen(script) + 1, 1);
	struct secrets_state state = { .depth = depth };
	char *result = NULL;
	size_t size;
	FILE *out = open_memstream(&result, &size);

	if (!out)
		abort();
	for (const char *at = script, *end; *at; at = end) {
		end = !strncmp(at, "\\\n", 2) ? at + 2 : read_word(at, word);
		if (end == at || !strncmp(at, "\\\n", 2)) {
			if (strchr(";|&\n", *at))
				state = (struct secrets_state){ .depth = depth };
			end += end == at;
			fwrite(at, 1, (size_t)(end - at), out);
			continue;
		}

		CLEANUP(freep) char *masked = secrets_mask_word(&state, word);
		CLEANUP(freep) char *quoted = name_quoted(masked);

		if (strcmp(masked, word) != 0)
			fputs(quoted, out);
		else
			fwrite(at, 1, (size_t)(end - at), out);
	}
	fclose(out);
	return result;
}

char *secrets_mask_script(const char *script)
{
	return mask_script(script, 0);
}

/* Any word may be a command for another program to run, as with ssh. */
static char *mask_text(const char *word, unsigned depth)
{
	CLEANUP(freep) char *text = mem_string(word);

	mask_logins(&text);
	mask_named_values(&text);
	return strpbrk(text, SPACES) ? mask_script(text, depth + 1) : TAKE(text);
}

/* Notes what a word says of the next. Returns where in it an option's secret begins, or 0. */
static size_t take_option(struct secrets_state *state, const char *word)
{
	size_t length = strlen(word);
	unsigned named = 0;
	bool is_name = name_length(word) == length && (*word == '-' || !strchr(word, '.'));

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		size_t own = strlen(options[i].option);

		if (matches(options[i].program, basename(word)))
			named |= 1U << i;
		if (!(state->programs & 1U << i) || strncmp(word, options[i].option, own) != 0)
			continue;
		if (word[own])
			return own;
		if (!options[i].attached_only)
			state->next = NEXT_SECRET;
	}
	state->programs |= named;
	state->in_shell |= matches(SHELLS, basename(word));
	if (state->words && !named && is_name && names_secret(word, length) &&
	    !matches("--no-*", word))
		state->next = NEXT_SECRET;
	else if (state->in_shell && is_name && *word == '-' && word[1] != '-' && strchr(word, 'c'))
		state->next = NEXT_SCRIPT;
	else if (is_name && matches(LOGIN_OPTIONS, word))
		state->next = NEXT_LOGIN;
	if (matches("@(--user|--proxy-user)=*[:%]*", word))
		return strcspn(word, "=") + 1;
	return matches("-[uU]*[:%]*", word) ? 2 : 0;
}

char *secrets_mask_word(struct secrets_state *state, const char *word)
{
	unsigned expected = state->next;

	state->next = NEXT_ANY;

	/* Even a masked word may be an option, if the one before it took no value. */
	size_t secret = take_option(state, word);

	state->words++;
	if (expected == NEXT_SECRET || (expected == NEXT_LOGIN && strpbrk(word, ":%")))
		return mem_string(SECRET_MASK);
	if (expected == NEXT_SCRIPT)
		return mask_script(word, state->depth + 1);
	if (secret)
		return mem_format("%.*s" SECRET_MASK, (int)secret, word);
	return mask_text(word, state->depth);
}

char *secrets_mask_joined(const char *text)
{
	char *masked = mask_text(text, 0), *first = strstr(masked, SECRET_MASK);

	if (first)
		first[strlen(SECRET_MASK)] = '\0';
	return masked;
}
