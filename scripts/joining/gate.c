/* Preloaded, it holds a program before main() until the descriptor $GATE is at its end. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef int main_fn(int count, char **words, char **environment);
typedef int start_fn(main_fn *main, int count, char **words, void *a, void *b, void *c, void *d);

static main_fn *their_main;

static int gated_main(int count, char **words, char **environment)
{
	const char *number = getenv("GATE");
	int gate = number ? (int)strtol(number, NULL, 10) : -1;
	char byte = 0;

	unsetenv("GATE");
	unsetenv("LD_PRELOAD");
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (write(gate, &byte, 1) != 1 || read(gate, &byte, 1) || close(gate))
		abort();
	errno = 0;
	return their_main(count, words, environment);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __libc_start_main(main_fn *main, int count, char **words, void *a, void *b, void *c, void *d)
{
	their_main = main;
	return ((start_fn *)dlsym(RTLD_NEXT, "__libc_start_main"))(gated_main, count, words, a, b,
								   c, d);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
