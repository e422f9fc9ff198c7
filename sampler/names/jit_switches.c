#include "sampler/names/jit_switches.h"

#include <stdio.h>
#include <string.h>

#include "interpose/shared/jit.h"
#include "lib/base/util.h"

/* V8 and node take - and _ alike. */
static bool asks_node_for_map(const char *text)
{
	CLEANUP(freep) char *plain = mem_string(text);
	char *ours = strstr(plain, JIT_NODE_OPTION);

	if (ours)
		memset(ours, ' ', strlen(JIT_NODE_OPTION));
	for (char *at = plain; (at = strchr(at, '_'));)
		*at = '-';
	return strstr(plain, "-perf-basic-prof");
}

static void set_variable(jit_variables *replaced, const char *name, const char *value)
{
	const char *before = getenv(name);

	*vec_add(replaced) = (struct jit_variable){ name, before ? mem_string(before) : NULL };
	setenv(name, value, 1);
}

void jit_switches_set(jit_variables *replaced, const char *folder)
{
	const char *node = getenv(JIT_NODE_VARIABLE) ?: "";
	const char *python = getenv(JIT_PYTHON_VARIABLE) ?: "";
	CLEANUP(freep) char *options = mem_format("%s%s" JIT_NODE_OPTION, node, *node ? " " : "");

	if (!asks_node_for_map(node))
		set_variable(replaced, JIT_NODE_VARIABLE, options);
	if (!strtol(python, NULL, 10))
		set_variable(replaced, JIT_PYTHON_VARIABLE, JIT_PYTHON_ON);
	set_variable(replaced, AGENT_FOLDER_VARIABLE, folder);
}

void jit_switches_restore(jit_variables *replaced)
{
	vec_each(variable, replaced) {
		if (variable->value)
			setenv(variable->name, variable->value, 1);
		else
			unsetenv(variable->name);
		free(variable->value);
	}
	vec_free(replaced);
}

/* `words` are the arguments, each after a blank. One of them may be a whole shell command. */
static struct jit_caused judge(const char *words, const char *node, const char *python)
{
	CLEANUP(freep) char *options = mem_format(" %s%s", node ?: "", words);
	bool node_map = strstr(options, JIT_NODE_OPTION) && !asks_node_for_map(options);

	return (struct jit_caused){
		.node_map = node_map,
		.node_log = node_map && !strstr(options, " --prof") && !strstr(options, " --log"),
		.python_map = python && !strcmp(python, JIT_PYTHON_ON) && !strstr(words, "Xperf") &&
			      !strstr(words, "X perf") && !strstr(words, JIT_PYTHON_VARIABLE "="),
	};
}

static void add_word(char **words, const char *word)
{
	CLEANUP(freep) char *before = *words;

	*words = mem_format("%s %s", before ?: "", word);
}

struct jit_caused jit_caused_in_command(char *const command[])
{
	CLEANUP(freep) char *words = mem_string("");

	for (char *const *word = command; *word; word++)
		add_word(&words, *word);
	return judge(words, getenv(JIT_NODE_VARIABLE), getenv(JIT_PYTHON_VARIABLE));
}

/* A file of strings that each end in a NUL, with one more NUL before and after them. */
struct strings {
	char *text;
	size_t size;
};

static void strings_free(struct strings *strings)
{
	free(strings->text);
}

/* A process that has ended has none. */
static bool read_strings(uint32_t pid, const char *name, struct strings *out)
{
	CLEANUP(freep) char *path = mem_format("/proc/%u/%s", pid, name);
	FILE *in = fopen(path, "re"), *copy = in ? open_memstream(&out->text, &out->size) : NULL;

	for (int byte = '\0'; copy && byte != EOF; byte = getc_unlocked(in))
		putc_unlocked(byte, copy);
	if (copy)
		fclose(copy);
	if (in)
		fclose(in);
	return out->size > 1;
}

static const char *find_value(const struct strings *environment, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = environment->text; at < environment->text + environment->size;
	     at += strlen(at) + 1)
		if (!strncmp(at, name, length) && at[length] == '=')
			return at + length + 1;
	return NULL;
}

void jit_caused_in_process(struct jit_caused *caused, uint32_t pid)
{
	CLEANUP(strings_free) struct strings words = { 0 };
	CLEANUP(strings_free) struct strings environment = { 0 };

	if (!read_strings(pid, "cmdline", &words) || !read_strings(pid, "environ", &environment))
		return;
	for (size_t i = 0; i < words.size; i++)
		if (!words.text[i])
			words.text[i] = ' ';
	*caused = judge(words.text, find_value(&environment, JIT_NODE_VARIABLE),
			find_value(&environment, JIT_PYTHON_VARIABLE));
}
