/* Waits in the way that its argument names, prints "ready" once it is about to, and stays so. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t second = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both;
static pthread_t main_thread;
static sem_t never;
static volatile unsigned long turns;

static void ready(void)
{
	puts("ready");
	fflush(stdout);
}

static OWN_FRAME void *forwards(void *unused)
{
	pthread_mutex_lock(&first);
	pthread_barrier_wait(&both);
	pthread_rwlock_wrlock(&second); /* forwards */
	return unused;
}

static OWN_FRAME void *onlooker(void *unused)
{
	pthread_join(main_thread, NULL); /* onlooker */
	return unused;
}

static OWN_FRAME void backwards(void)
{
	pthread_rwlock_wrlock(&second);
	pthread_barrier_wait(&both);
	ready();
	pthread_mutex_lock(&first); /* backwards */
}

static OWN_FRAME void *hog(void *unused)
{
	pthread_mutex_lock(&first);
	pthread_barrier_wait(&both);
	while (++turns) /* hog */
		continue;
	return unused;
}

static OWN_FRAME void *starve(void *unused)
{
	sem_wait(&never);
	return unused;
}

static OWN_FRAME void nap(void)
{
	usleep(3000); /* nap */
	turns++;
}

static OWN_FRAME void doze(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 30000000 }, NULL);
	turns++;
}

static OWN_FRAME void listen_to_input(void)
{
	char byte;

	turns += read(STDIN_FILENO, &byte, 1); /* listen */
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";
	pthread_t thread;

	main_thread = pthread_self();
	pthread_barrier_init(&both, NULL, 2);
	if (!strcmp(how, "deadlock")) {
		pthread_create(&thread, NULL, forwards, NULL);
		pthread_create(&thread, NULL, onlooker, NULL);
		backwards();
	} else if (!strcmp(how, "busy")) {
		pthread_create(&thread, NULL, hog, NULL);
		pthread_setname_np(thread, argc > 2 ? argv[2] : "hog");
		pthread_barrier_wait(&both);
		ready();
		pthread_mutex_lock(&first);
	} else if (!strcmp(how, "starved")) {
		pthread_create(&thread, NULL, starve, NULL);
		ready();
		starve(NULL);
	} else if (!strcmp(how, "naps")) {
		for (ready();; doze())
			for (int i = 0; i < 10; i++)
				nap();
	} else if (!strcmp(how, "parent") && fork()) {
		wait(NULL);
	} else {
		ready();
		listen_to_input();
	}
	return 0;
}
