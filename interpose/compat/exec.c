/* These may run in the child of a vfork, so what they need lives on the stack if it can. */
#include "interpose/compat/exec.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "interpose/arena/reach.h"
#include "interpose/arena/store.h"
#include "interpose/base/real.h"
#include "interpose/compat/address_limit.h"
#include "interpose/compat/environment.h"
#include "interpose/shared/eligible.h"
#include "interpose/timing/pause.h"

#define ON_STACK 512 /* words of an environment */
#define SHELL "/bin/sh"
#define DEFAULT_PATH "/bin:/usr/bin"
#define LONGEST_COMMAND 16384 /* for system() and popen(): a longer one runs without the shim */

/* Only an exec can pass on a descriptor: a spawn's own actions might close it first. */
enum start {
	BY_EXEC,
	BY_SPAWN
};

/* The program that is about to start. */
struct next {
	bool takes_shim;
	struct passage passage;
};

#define NO_SHIM ((struct next){ .passage.shim = -1 })

static bool can_read(const char *path)
{
	return SYSCALL(SYS_faccessat, AT_FDCWD, path, R_OK) == 0;
}

static bool is_recording(void)
{
	return arena ? !pause_is_final() : *reach_token();
}

/* The loader would complain of a shim that a sandbox or another user has put out of reach. */
static enum trouble find_passage(struct passage *passage, enum start start)
{
	bool by_path = can_read(environment_shim());
	char path[DESCRIPTOR_PATH_SIZE];

	if (!by_path && (start != BY_EXEC || !can_read("/proc/self/status")))
		return TROUBLE_SHIM_UNREACHABLE;
	if (!reach_prepare(&passage->door))
		return TROUBLE_SANDBOX;
	if (by_path)
		return TROUBLE_NONE;
	passage->shim = (int)reach_open_shim(passage->door);
	if (passage->shim < 0)
		return TROUBLE_SHIM_UNREACHABLE;
	environment_add_descriptor(&BUILDER_OVER(path), passage->shim);
	return can_read(path) ? TROUBLE_NONE : TROUBLE_SHIM_UNREACHABLE;
}

static struct next prepare(enum trouble trouble, const char *path, enum start start)
{
	struct next next = NO_SHIM;

	if (trouble == TROUBLE_NONE)
		trouble = eligible_limits();
	if (trouble == TROUBLE_NONE)
		trouble = find_passage(&next.passage, start);
	if (trouble != TROUBLE_NONE && trouble != TROUBLES)
		store_trouble(trouble, text_base_name(path));
	next.takes_shim = trouble == TROUBLE_NONE;
	return next;
}

static enum trouble check(int folder, const char *path)
{
	return arena ? eligible_check_again(folder, path, &arena->good_loader)
		     : eligible_check(folder, path);
}

/* The arguments are those of execveat(). */
static struct next prepare_at(int folder, const char *path, enum start start)
{
	char link[DESCRIPTOR_PATH_SIZE], target[256] = "";

	if (!is_recording() || !path)
		return NO_SHIM;
	if (!*path) {
		environment_add_descriptor(&BUILDER_OVER(link), folder);
		if (SYSCALL(SYS_readlinkat, AT_FDCWD, link, target, sizeof(target) - 1) < 0)
			builder_add(&BUILDER_OVER(target), "a program");
	}
	return prepare(check(folder, path), *path ? path : target, start);
}

static const char *search_path(void)
{
	for (char **entry = environ; entry && *entry; entry++)
		if (text_after(*entry, "PATH="))
			return text_after(*entry, "PATH=");
	return DEFAULT_PATH;
}

/* The same, of the program that a search of PATH will find. */
static struct next prepare_found(const char *file, enum start start)
{
	if (!is_recording() || !file || *strchrnul(file, '/'))
		return prepare_at(AT_FDCWD, file, start);
	const char *folder = search_path();
	size_t size = strlen(folder) + strlen(file) + 2;
	char path[size < PATH_MAX ? size : PATH_MAX];

	for (;;) {
		struct builder builder = BUILDER_OVER(path);
		const char *end = strchrnul(folder, ':');

		builder_add_bytes(&builder, folder, end - folder);
		builder_add(&builder, builder.used ? "/" : "");
		builder_add(&builder, file);
		enum trouble trouble = *path ? check(AT_FDCWD, path) : TROUBLES;

		if (trouble != TROUBLES || !*end)
			return prepare(trouble, file, start);
		folder = end + 1;
	}
}

/* An environment that has the shim's entries. */
struct handed {
	char **entries;
	size_t mapped; /* bytes, if it is too large for a small stack */
	int shim;      /* as in a passage */
};

static void handed_free(const struct handed *handed)
{
	if (handed->mapped)
		SYSCALL(SYS_munmap, handed->entries, handed->mapped);
	if (handed->shim >= 0)
		SYSCALL(SYS_close, handed->shim);
}

static struct handed hand_on(char *const environment[], struct next next, size_t words,
			     char **on_stack)
{
	struct handed handed = { .shim = next.passage.shim };
	size_t size = next.takes_shim && words > ON_STACK ? words * sizeof(char *) : 0;
	long buffer = size ? SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1)
			   : (long)on_stack;

	if (!next.takes_shim || buffer < 0) {
		handed_free(&handed);
		return (struct handed){ .entries = (char **)environment, .shim = -1 };
	}
	handed.entries = environment_extend(environment, next.passage, (char **)buffer);
	handed.mapped = size;
	return handed;
}

/* Declares `handed`: the environment to pass on, until the function returns. */
#define HAND_ON(preparation, environment)                            \
	size_t words = environment_words(environment);               \
	char *on_stack[words <= ON_STACK ? words + 1 : 1];           \
	__attribute__((cleanup(handed_free))) struct handed handed = \
		hand_on(environment, words ? (preparation) : NO_SHIM, words, on_stack)

static void after_failed_exec(const bool *unpadded)
{
	if (*unpadded)
		address_limit_pad_again();
}

/* Likewise, for a program that is to take this one's place. */
#define HAND_OVER(preparation, environment) \
	HAND_ON(preparation, environment);  \
	__attribute__((cleanup(after_failed_exec), unused)) bool unpadded = address_limit_unpad(0)

static int after_spawn(int error, const pid_t *child, pid_t *pid)
{
	if (error)
		return error;
	address_limit_unpad(*child);
	if (pid)
		*pid = *child;
	return 0;
}

/* With these the loader only prints what it would load, or its own environment. */
static bool asks_loader_to_list(const char *path, char *const argv[])
{
	return path && strcmp(text_base_name(path), ARCH_LOADER) == 0 && argv && argv[0] &&
	       argv[1] && text_after(argv[1], "--list");
}

static __typeof__(execve) *real_execve(void)
{
	return REAL(execve);
}

static __typeof__(execvpe) *real_execvpe(void)
{
	return REAL(execvpe);
}

void exec_start(void)
{
	real_execve();
	real_execvpe();
}

static int exec_path(const char *path, char *const argv[], char *const envp[])
{
	HAND_OVER(asks_loader_to_list(path, argv) ? NO_SHIM : prepare_at(AT_FDCWD, path, BY_EXEC),
		  envp);

	return real_execve()(path, argv, handed.entries);
}

static int exec_search(const char *file, char *const argv[], char *const envp[])
{
	HAND_OVER(prepare_found(file, BY_EXEC), envp);

	return real_execvpe()(file, argv, handed.entries);
}

/* For the forms that take a list. `rest` follows its first word. */
static int exec_list(__typeof__(exec_path) *exec, const char *path, const char *first, va_list rest,
		     bool environment_follows)
{
	size_t count = 1;
	va_list copy;

	va_copy(copy, rest);
	for (const char *word = first; word; word = va_arg(copy, const char *))
		count++;
	va_end(copy);
	char *argv[count];

	argv[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		argv[i] = va_arg(rest, char *);
	return exec(path, argv, environment_follows ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_FORM(name, exec, environment_follows)                             \
	EXPORTED int name(const char *path, const char *first, ...)                   \
	{                                                                             \
		va_list rest;                                                         \
		va_start(rest, first);                                                \
		int result = exec_list(exec, path, first, rest, environment_follows); \
		va_end(rest);                                                         \
		return result;                                                        \
	}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */

DEFINE_LIST_FORM(execl, exec_path, false)
DEFINE_LIST_FORM(execle, exec_path, true)
DEFINE_LIST_FORM(execlp, exec_search, false)

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
	return exec_path(path, argv, envp);
}

EXPORTED int execv(const char *path, char *const argv[])
{
	return exec_path(path, argv, environ);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
	return exec_search(file, argv, envp);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
	return exec_search(file, argv, environ);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
	HAND_OVER(prepare_at(fd, "", BY_EXEC), envp);

	return REAL(fexecve)(fd, argv, handed.entries);
}

EXPORTED int execveat(int folder, const char *path, char *const argv[], char *const envp[],
		      int flags)
{
	HAND_OVER(prepare_at(folder, path, BY_EXEC), envp);

	return REAL(execveat)(folder, path, argv, handed.entries, flags);
}

long exec_by_number(long number, long a, long b, long c, long d, long e)
{
	if (number == SYS_execve)
		return exec_path((const char *)a, (char **)b, (char **)c);
	return execveat((int)a, (const char *)b, (char **)c, (char **)d, (int)e);
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const argv[],
			 char *const envp[])
{
	HAND_ON(prepare_at(AT_FDCWD, path, BY_SPAWN), envp);
	pid_t child;
	int error = REAL(posix_spawn)(&child, path, actions, attributes, argv, handed.entries);

	return after_spawn(error, &child, pid);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const argv[],
			  char *const envp[])
{
	HAND_ON(prepare_found(file, BY_SPAWN), envp);
	pid_t child;
	int error = REAL(posix_spawnp)(&child, file, actions, attributes, argv, handed.entries);

	return after_spawn(error, &child, pid);
}

/* Where libc lacks these the shim must too, since programs look them up to learn just that. */
#if __GLIBC_PREREQ(2, 39)
EXPORTED int pidfd_spawn(int *pidfd, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const argv[],
			 char *const envp[])
{
	HAND_ON(prepare_at(AT_FDCWD, path, BY_SPAWN), envp);

	return REAL(pidfd_spawn)(pidfd, path, actions, attributes, argv, handed.entries);
}

EXPORTED int pidfd_spawnp(int *pidfd, const char *file, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const argv[],
			  char *const envp[])
{
	HAND_ON(prepare_found(file, BY_SPAWN), envp);

	return REAL(pidfd_spawnp)(pidfd, file, actions, attributes, argv, handed.entries);
}
#endif

/* Room for with_shim(), or 1 if the command is to stay as it is. */
static size_t room_for(const char *command)
{
	if (!command || !is_recording())
		return 1;
	if (strlen(command) > LONGEST_COMMAND) {
		store_trouble(TROUBLE_LONG_COMMAND, text_base_name(SHELL));
		return 1;
	}
	return 2 * strlen(command) + 2 * strlen(environment_shim()) + 1024;
}

/* libc starts the shell past any wrapper. So that shell is told to become one that has the shim. */
static const char *with_shim(const char *command, struct builder builder)
{
	struct next next = builder.size > 1 ? prepare_at(AT_FDCWD, SHELL, BY_SPAWN) : NO_SHIM;
	bool unpads = builder.size > 1 && address_limit_add_command(&builder);

	if (!next.takes_shim && !unpads)
		return command;
	if (next.takes_shim)
		environment_assign(&builder, environ, next.passage);
	builder_add(&builder, "exec " SHELL " -c ");
	builder_add_quoted(&builder, command);
	builder_add(&builder, " sh");
	return builder.overflowed ? command : builder.text;
}

EXPORTED int system(const char *command)
{
	char text[room_for(command)];

	return REAL(system)(with_shim(command, BUILDER_OVER(text)));
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	char text[room_for(command)];

	return REAL(popen)(with_shim(command, BUILDER_OVER(text)), mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
