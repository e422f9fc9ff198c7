#include "sampler/launch/inherited.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "interpose/shared/eligible.h"
#include "lib/base/util.h"
#include "lib/base/vec.h"

/* glibc hides the two signals that it uses itself, so signal state goes by raw system calls. */
#define KERNEL_SIGSET_SIZE (NSIG / 8)

typedef VEC(long) number_list;

static struct {
	struct sigaction actions[NSIG]; /* as room for the kernel's smaller struct */
	sigset_t mask;
	struct rlimit limits[RLIM_NLIMITS];
	enum trouble trouble; /* with those */
	mode_t umask;
	number_list descriptors, children;
} saved;

static void list_descriptors(number_list *out)
{
	DIR *folder = opendir("/proc/self/fd");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (*entry->d_name != '.' && fcntl(fd, F_GETFD) == 0)
			*vec_add(out) = fd;
	}
	closedir(folder);
}

static bool list_children(number_list *out)
{
	FILE *file = fopen("/proc/thread-self/children", "re");
	CLEANUP(freep) char *word = NULL;
	size_t size;

	if (!file)
		return false;
	while (getdelim(&word, &size, ' ', file) > 0)
		*vec_add(out) = strtol(word, NULL, 10);
	fclose(file);
	return true;
}

static int open_null(void)
{
	return open("/dev/null", O_RDWR | O_CLOEXEC);
}

void inherited_save(void)
{
	for (int number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, NULL, &saved.actions[number], KERNEL_SIGSET_SIZE);
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, NULL, &saved.mask, KERNEL_SIGSET_SIZE);
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		getrlimit(resource, &saved.limits[resource]);
	saved.trouble = eligible_limits();
	saved.umask = umask(0);
	umask(saved.umask);
	list_descriptors(&saved.descriptors);
	list_children(&saved.children);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open_null();
}

enum trouble inherited_trouble(void)
{
	return saved.trouble;
}

void inherited_restore(void)
{
	umask(saved.umask);
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		setrlimit(resource, &saved.limits[resource]);
	for (int number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, &saved.actions[number], NULL, KERNEL_SIGSET_SIZE);
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &saved.mask, NULL, KERNEL_SIGSET_SIZE);
}

void inherited_drop_descriptors(void)
{
	CLEANUP(fd_closep) int null = open_null();

	vec_each(fd, &saved.descriptors) {
		if (*fd > STDERR_FILENO)
			close((int)*fd);
		else if (*fd != STDERR_FILENO && null >= 0)
			dup3(null, (int)*fd, O_CLOEXEC);
	}
	vec_free(&saved.descriptors);
}

static bool is_inherited(long child)
{
	vec_each(known, &saved.children)
		if (*known == child)
			return true;
	return false;
}

bool inherited_children_only(pid_t helper)
{
	number_list children = { 0 };
	bool only = list_children(&children);

	vec_each(child, &children)
		only = only && (*child == helper || is_inherited(*child));
	vec_free(&children);
	return only;
}
