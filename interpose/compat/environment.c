/*
 * The loader takes the last LD_PRELOAD, so the user's own entry stays as it is. A shell keeps only
 * one entry of a name; when one passes the shim on, the user's entry travels behind KEPT_PREFIX.
 */
#include "interpose/compat/environment.h"

#include <elf.h>
#include <limits.h>

#include "interpose/arena/reach.h"
#include "interpose/base/real.h"
#include "interpose/shared/arena.h"

#define PRELOAD "LD_PRELOAD="
#define KEPT_PREFIX "SCALER_KEPT_"
/* The loader knows objects by name, so this is spelt as no program would for its own dlopen(). */
#define DESCRIPTOR_PREFIX "/proc/self/fd/././"

static char session_entry[REACH_ENTRY_SIZE];
static const char *shim_path = "";

static char **find_last(char *const environment[], const char *prefix)
{
	char *const *found = NULL;

	for (; environment && *environment; environment++)
		if (text_after(*environment, prefix))
			found = environment;
	return (char **)found;
}

static size_t count_entries(char *const environment[])
{
	size_t count = 0;

	while (environment && environment[count])
		count++;
	return count;
}

/* Blanks the text too, which /proc shows. */
static void remove_entry(char **entry)
{
	memset(*entry, 0, strlen(*entry));
	for (; *entry; entry++)
		entry[0] = entry[1];
}

static void remember(const char *session, const char *preload)
{
	builder_add(&BUILDER_OVER(session_entry), session);
	for (const char *at = preload; *at; at++)
		if (*at == ':')
			preload = at + 1;
	const char *descriptor = text_after(preload, DESCRIPTOR_PREFIX);

	if (descriptor)
		SYSCALL(SYS_close, text_number(descriptor));
	else
		shim_path = real_own_map()->l_name;
}

SELDOM const char *environment_hide(char **environment)
{
	char **session = find_last(environment, ARENA_VARIABLE "=");
	char **preload = find_last(environment, PRELOAD);
	char **kept = find_last(environment, KEPT_PREFIX PRELOAD);
	size_t count = count_entries(environment);

	if (!session || !preload)
		return NULL;
	remember(*session, text_after(*preload, PRELOAD));
	if (kept) {
		char *ours = *preload;

		*preload = (char *)text_after(*kept, KEPT_PREFIX);
		*kept = ours;
		preload = kept;
	}
	remove_entry(session > preload ? session : preload);
	remove_entry(session > preload ? preload : session);
	/* Some runtimes find the auxiliary vector behind the environment. Fill the gap with an
	 * entry. */
	environment[count - 1] = (char *)AT_IGNORE;
	return text_after(session_entry, ARENA_VARIABLE "=");
}

SELDOM void environment_set_shim(const char *path)
{
	static char copy[PATH_MAX] LARGE;

	/* The loader would split it. Then no program that this one starts is handed the shim. */
	if (*shim_path || *strchrnul(path, ' ') || *strchrnul(path, ':') || *strchrnul(path, '$'))
		return;
	builder_add(&BUILDER_OVER(copy), path);
	__atomic_store_n(&shim_path, copy, __ATOMIC_RELEASE);
}

const char *environment_shim(void)
{
	return shim_path;
}

void environment_add_descriptor(struct builder *path, int fd)
{
	builder_add(path, DESCRIPTOR_PREFIX);
	builder_add_number(path, fd);
}

static const char *users_preload(char *const environment[])
{
	char **entry = find_last(environment, PRELOAD);

	return entry ? text_after(*entry, PRELOAD) : NULL;
}

/* The shim goes last, so that the user's libraries interpose on its wrappers as they would on libc.
 */
static void add_preloads(struct builder *builder, const char *users, int shim,
			 void (*add)(struct builder *, const char *))
{
	builder_add(builder, PRELOAD);
	if (users) {
		add(builder, users);
		builder_add(builder, ":");
	}
	if (shim >= 0)
		environment_add_descriptor(builder, shim);
	else
		add(builder, shim_path);
}

static size_t preload_size(char *const environment[])
{
	const char *users = users_preload(environment);

	return sizeof(PRELOAD) + (users ? strlen(users) + 1 : 0) + strlen(shim_path) +
	       DESCRIPTOR_PATH_SIZE;
}

size_t environment_words(char *const environment[])
{
	if (find_last(environment, ARENA_VARIABLE "="))
		return 0; /* the program is itself a recorder */
	if (find_last(environment, "LD_TRACE_LOADED_OBJECTS="))
		return 0; /* as ldd sets it: the loader would list the shim, and run nothing */
	return count_entries(environment) + 3 +
	       (preload_size(environment) + REACH_ENTRY_SIZE) / sizeof(char *) + 1;
}

char **environment_extend(char *const environment[], struct passage passage, char **buffer)
{
	size_t count = count_entries(environment);
	struct builder preload = { .text = (char *)(buffer + count + 3),
				   .size = preload_size(environment) };
	struct builder session = { .text = preload.text + preload.size, .size = REACH_ENTRY_SIZE };

	add_preloads(&preload, users_preload(environment), passage.shim, builder_add);
	reach_add_entry(&session, passage.door);
	memcpy(buffer, environment, count * sizeof(*buffer));
	buffer[count] = preload.text;
	buffer[count + 1] = session.text;
	buffer[count + 2] = NULL;
	return buffer;
}

void builder_add_quoted(struct builder *command, const char *word)
{
	builder_add(command, "'");
	for (; *word; word++)
		builder_add_bytes(command, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
	builder_add(command, "'");
}

SELDOM void environment_assign(struct builder *command, char *const environment[],
			       struct passage passage)
{
	const char *users = users_preload(environment);

	if (users) {
		builder_add(command, KEPT_PREFIX PRELOAD);
		builder_add_quoted(command, users);
		builder_add(command, " ");
	}
	add_preloads(command, users, passage.shim, builder_add_quoted);
	builder_add(command, " ");
	reach_add_entry(command, passage.door);
	builder_add(command, " ");
}
