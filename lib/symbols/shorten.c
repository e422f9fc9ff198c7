#include "lib/symbols/shorten.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdbool.h>

#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/symbols/demangle.h"

#define NESTING_MAX 256
#define ANONYMOUS "(anonymous namespace)"
#define OPERATOR "operator"
#define CALL "operator()"

struct text {
	const char *at, *end;
};

typedef VEC(char *) part_list;

static bool begins(struct text text, const char *prefix)
{
	return (size_t)(text.end - text.at) >= strlen(prefix) &&
	       memcmp(text.at, prefix, strlen(prefix)) == 0;
}

static bool take(struct text *text, const char *prefix)
{
	bool found = begins(*text, prefix);

	text->at += found ? strlen(prefix) : 0;
	return found;
}

static char *copy(struct text text)
{
	return mem_format("%.*s", (int)(text.end - text.at), text.at);
}

static bool is_word(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || letter == '$' || letter & 0x80;
}

/* Passes an operator whose sign could be taken for a bracket. */
static bool take_operator(struct text *text)
{
	static const char *const signs[] = { "()",         "[]",  " new[]", " delete[]", " new []",
					     " delete []", "<=>", "<<=",    ">>=",       "->*",
					     "->",         "<<",  ">>",     "<=",        ">=",
					     "<",          ">" };
	struct text rest = *text;

	if (!take(&rest, OPERATOR))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (take(&rest, signs[i])) {
			*text = rest;
			return true;
		}
	return false;
}

/* Passes a word, an arrow or a letter; or an opening bracket, and all up to its partner. */
static bool take_token(struct text *text, int depth)
{
	static const char openers[] = "<([{", closers[] = ">)]}";

	if (take_operator(text) || take(text, "->"))
		return true;

	char first = *text->at++;
	const char *opener = strchr(openers, first);

	while (is_word(first) && text->at < text->end && is_word(*text->at))
		text->at++;
	if (!opener)
		return true;
	while (depth < NESTING_MAX && text->at < text->end) {
		if (*text->at == closers[opener - openers])
			return text->at++;

		/* Among template arguments, as in (1)<(2). */
		bool compares = text->at[-1] == ')' &&
				(take(text, "<(") || take(text, "<=(") || take(text, "<<("));

		text->at -= compares;
		if (!take_token(text, depth + 1))
			break;
	}
	return false;
}

/* Takes what comes before a separator that is in no bracket. False if the brackets do not pair. */
static bool take_until(struct text *text, const char *separator, struct text *before)
{
	*before = *text;
	while (text->at < text->end && !begins(*text, separator))
		if (!take_token(text, 0))
			return false;
	before->end = text->at;
	take(text, separator);
	return true;
}

/* A part of a path, up to its arguments, parameters or tags. */
static struct text stem(struct text part)
{
	struct text rest = part;

	while (rest.at < rest.end && !strchr("<([", *rest.at))
		take_token(&rest, 0);
	while (rest.at > part.at && rest.at[-1] == ' ')
		rest.at--;
	return (struct text){ part.at, rest.at };
}

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* {lambda(int)#2} is {lambda#2}. The first of a function needs no number. */
static char *shorten_braces(struct text part)
{
	struct text word = part, number = part;

	while (take(&word, "{") || take(&word, "<"))
		continue;
	number.at = memrchr(part.at, '#', part.end - part.at) ?: part.end;
	word.end = word.at;
	while (word.end < part.end && !strchr("(#}> ", *word.end))
		word.end++;

	bool from_one = begins(word, "lambda") || begins(word, "unnamed");
	bool numbered = number.at < number.end && !begins(number, from_one ? "#1}" : "#0}");
	int digits = numbered ? 1 + (int)strspn(number.at + 1, "0123456789") : 0;

	return mem_format("{%.*s%.*s}", (int)(word.end - word.at), word.at, digits, number.at);
}

/* The standard library's typedefs: basic_string<char, ...> is string, and so is its constructor. */
static char *shorten_basic(const part_list *parts, struct text part)
{
	struct text name = stem(part), arguments = { name.end, part.end };
	bool destructor = take(&name, "~");

	if (!parts->n || !matches("?(* )std", parts->at[0]) || !take(&name, "basic_"))
		return NULL;

	CLEANUP(freep) char *rest = copy(name);
	const char *last = parts->at[parts->n - 1];

	if (strcmp(last + (*last == 'w'), rest) == 0)
		return mem_format("%s%s", destructor ? "~" : "", last);
	if (parts->n == 1 && (begins(arguments, "<char,") || begins(arguments, "<char>")))
		return TAKE(rest);
	return parts->n == 1 && begins(arguments, "<wchar_t") ? mem_format("w%s", rest) : NULL;
}

static bool add_path(part_list *parts, struct text path, int depth);

/* Rust's <Type as Trait> is its type, unless that is a parameter, a reference or the like. */
static bool add_qualified(part_list *parts, struct text part, int depth)
{
	struct text trait = { part.at + 1, part.end - 1 }, type;

	if (part.end[-1] != '>' || !take_until(&trait, " as ", &type))
		return false;
	take(&type, "dyn ");

	CLEANUP(freep) char *start = copy(stem(type));

	if (matches("@([a-z_]|*::)*", start) && !strchr(start, ' ') && is_word(*start))
		return add_path(parts, type, depth + 1);
	if (trait.at < trait.end)
		return add_path(parts, trait, depth + 1);
	*vec_add(parts) = begins(type, "[")   ? mem_string("slice")
			  : begins(type, "*") ? mem_string("pointer")
					      : copy(part);
	return true;
}

static void add_part(part_list *parts, struct text part)
{
	bool is_unnamed = begins(part, "{") || begins(part, "<lambda");
	char *name = is_unnamed ? shorten_braces(part)
				: shorten_basic(parts, part) ?: copy(stem(part));
	char **last = parts->n ? &parts->at[parts->n - 1] : NULL;
	bool called = last && strcmp(name, CALL) == 0;

	if (called && matches("$_+([0-9])", *last)) { /* clang's name for a lambda */
		free(*last);
		*last = mem_string("{lambda}");
	}
	if (!*name || (called && matches("{lambda*", *last)) || matches("{impl*", name) ||
	    (last && matches("@(__cxx+([0-9])|__?(ndk)[0-9]|_V[0-9]|lts_+([0-9_]))", name)))
		free(name);
	else
		*vec_add(parts) = name;
}

static char *join(part_list *parts)
{
	char *whole = mem_string("");

	vec_each(part, parts) {
		CLEANUP(freep) char *before = whole;

		whole = mem_format("%s%s%s", before, *before ? "::" : "", *part);
		free(*part);
	}
	vec_free(parts);
	return whole;
}

/* The type of a conversion has a path of its own. */
static bool add_conversion(part_list *parts, struct text type, int depth)
{
	part_list own = { 0 };
	bool parsed = add_path(&own, type, depth + 1);
	CLEANUP(freep) char *name = join(&own);

	*vec_add(parts) = mem_format(OPERATOR " %s", name);
	return parsed;
}

static bool add_path(part_list *parts, struct text path, int depth)
{
	struct text part;

	for (bool first = true; path.at < path.end; first = false) {
		if (depth == NESTING_MAX || parts->n == NESTING_MAX)
			return false;
		if (!take_operator(&(struct text){ path.at, path.end }) &&
		    take(&path, OPERATOR " "))
			return add_conversion(parts, path, depth);
		if (!take_until(&path, "::", &part))
			return false;
		if (first && begins(part, "<") && !begins(part, "<lambda")) {
			if (path.at == path.end || !add_qualified(parts, part, depth))
				return false;
		} else {
			add_part(parts, part);
		}
	}
	return true;
}

static void remove_all(char *text, const char *unwanted)
{
	for (char *at = text; (at = strstr(at, unwanted));)
		memmove(at, at + strlen(unwanted), strlen(at + strlen(unwanted)) + 1);
}

/* Compilers number the copies that they specialize or split off. */
void cut_clone_suffix(char *name)
{
	for (char *dot = strchr(name + !!*name, '.'); dot; dot = strchr(dot + 1, '.'))
		if (matches(".@(constprop|isra|part|lto_priv|llvm|__uniq|specialized).[0-9]*",
			    dot)) {
			*dot = '\0';
			return;
		}
}

char *shorten_name(const char *name)
{
	const char *suffix = strstr(name, "@plt") ?: "";
	CLEANUP(freep)
	char *linked = *suffix ? copy((struct text){ name, suffix }) : mem_string(name);

	cut_clone_suffix(linked);

	CLEANUP(freep) char *full = demangle(linked, DEMANGLE_SHORT);
	const char *module_end = strstr(full, "_MOD_");

	if (module_end && matches("__[a-z]*([a-z0-9_])_MOD_+([a-z0-9_])", full))
		return mem_format("%.*s::%s%s", (int)(module_end - full - 2), full + 2,
				  module_end + strlen("_MOD_"), suffix);
	/* Go's names and those of JIT code have brackets too, but no C++ name has these. */
	if (strcmp(full, linked) == 0 &&
	    (strpbrk(full, "./") || strstr(full, ">:<") || *full == '['))
		return mem_format("%s%s", full, suffix);

	const char *cold = strstr(full, ".cold");
	CLEANUP(freep) char *path = cold ? copy((struct text){ full, cold }) : mem_string(full);
	part_list parts = { 0 };

	remove_all(path, ANONYMOUS "::");

	bool parsed = add_path(&parts, (struct text){ path, path + strlen(path) }, 0);
	CLEANUP(freep) char *brief = join(&parts);

	if (!parsed || !*brief)
		return mem_format("%s%s", full, suffix);
	return mem_format("%s%s%s", brief, cold ?: "", suffix);
}
