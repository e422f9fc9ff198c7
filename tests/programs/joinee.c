/*
 * A server to be joined. For each letter that it reads it has step() called 1,000 times in some
 * way, or looks at itself, and prints one number.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int step(int n);
int call_back(int (*function)(void));

static sem_t asked, answered;
static int answer;

static int steps(void)
{
	int n = 0;

	while (n < 1000)
		n = step(n);
	return n;
}

static void *work_once(void *unused)
{
	answer = steps();
	return unused;
}

static void *work_when_asked(void *unused)
{
	while (sem_wait(&asked) == 0) {
		answer = steps();
		sem_post(&answered);
	}
	abort();
	return unused;
}

static int in_old_thread(void)
{
	sem_post(&asked);
	return sem_wait(&answered) ? -1 : answer;
}

static int in_new_thread(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, work_once, NULL) || pthread_join(thread, NULL)
		       ? -1
		       : answer;
}

static int in_child(int executes)
{
	int status = -1;

	if (fork() == 0)
		_exit(executes ? execl("./main", "main", "once", NULL) : steps() != 1000);
	wait(&status);
	return status ? -1 : 1000;
}

static int in_plugin(void)
{
	void *plugin = dlopen("./libplugin.so", RTLD_LAZY);
	int result = ((int (*)(void))dlsym(plugin, "plugin_steps"))();

	dlclose(plugin);
	return result;
}

static int depth(void)
{
	void *frames[64];

	return backtrace(frames, 64);
}

static int is_in_shim(const void *address)
{
	Dl_info found;

	return dladdr(address, &found) && strstr(found.dli_fname, "libscaler-shim");
}

/* Counts the PLT's words and relocations that lead into the shim. */
static int count_hooks(struct dl_phdr_info *object, size_t size, void *count)
{
	const ElfW(Dyn) *entry = NULL;
	const ElfW(Rela) *relocations = NULL;
	size_t bytes = 0;

	for (int i = 0; i < object->dlpi_phnum && !is_in_shim(object->dlpi_phdr); i++)
		if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
			entry = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
	for (; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_JMPREL)
			relocations = (const void *)entry->d_un.d_ptr;
		if (entry->d_tag == DT_PLTRELSZ)
			bytes = entry->d_un.d_val;
	}
	for (size_t i = 0; relocations && i < bytes / sizeof(*relocations); i++) {
		void **word = (void **)(object->dlpi_addr + relocations[i].r_offset);

		*(int *)count += is_in_shim(word) || is_in_shim(*word);
	}
	return !size;
}

static int hooks(void)
{
	int count = 0;

	dl_iterate_phdr(count_hooks, &count);
	return count;
}

static int serve(int letter)
{
	switch (letter) {
	case 'r':
		return call_back(steps);
	case 'o':
		return in_old_thread();
	case 't':
		return in_new_thread();
	case 'f':
	case 'e':
		return in_child(letter == 'e');
	case 'p':
		return in_plugin();
	case 'b':
		return call_back(depth);
	case 'h':
		return hooks();
	default:
		return steps();
	}
}

int main(int argc, char **argv)
{
	pthread_t old;

	if (argc > 1 && !strcmp(argv[1], "once"))
		return steps() != 1000;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (argc > 1 && !strcmp(argv[1], "parent"))
		return fork() ? pause() : execl("./other", "other", NULL);
	if (argc > 1 && !strcmp(argv[1], "threads"))
		pthread_create(&old, NULL, work_when_asked, NULL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	for (int letter; (letter = getchar()) != EOF;)
		printf("%d\n", serve(letter));
	return ferror(stdin);
}
