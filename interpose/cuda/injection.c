/* Finds CUPTI as the driver starts, and gives it up if the program wants it for itself. */
#include "interpose/cuda/injection.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNRECORDED "what CUDA does for the program is not recorded"
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

const struct adapter_host *scaler_host;
struct cupti cupti;

/* The versions whose records begin alike, and where a toolkit has them off the loader's path. */
static const char *const sonames[] = { "libcupti.so.13", "libcupti.so.12" };
static const char *const folders[] = { "", "/usr/local/cuda/lib64/",
				       "/usr/local/cuda/extras/CUPTI/lib64/" };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_SubscriberHandle subscriber; /* NULL unless it is tracing */
static pid_t tracer;                      /* a forked child must leave CUPTI alone */
static bool is_the_programs;

/* One that the program has loaded comes first, since two cannot share the driver. */
static void *open_cupti(void)
{
	void *handle = NULL;
	char path[128];

	for (size_t i = 0; !handle && i < COUNT_OF(sonames); i++)
		handle = dlopen(sonames[i], RTLD_NOW | RTLD_NOLOAD);
	for (size_t i = 0; !handle && i < COUNT_OF(folders) * COUNT_OF(sonames); i++) {
		snprintf(path, sizeof(path), "%s%s", folders[i / COUNT_OF(sonames)],
			 sonames[i % COUNT_OF(sonames)]);
		handle = dlopen(path, RTLD_NOW);
	}
	return handle;
}

static bool load_cupti(void)
{
	void *handle = open_cupti();
	bool is_whole = handle;

#define LOOK_UP(function) is_whole = is_whole && (cupti.function = dlsym(handle, #function));
	CUPTI_FUNCTIONS(LOOK_UP)
	dlerror(); /* or the program would get ours */
	return is_whole;
}

static void warn_of(CUptiResult result)
{
	const char *cause = "an unknown error";
	char text[256];

	cupti.cuptiGetResultString(result, &cause);
	snprintf(text, sizeof(text), UNRECORDED ": CUPTI gave %s", cause);
	scaler_host->warn(text);
}

static void stop(void)
{
	if (!subscriber || tracer != getpid())
		return;
	activity_stop();
	cupti.cuptiUnsubscribe(subscriber);
	subscriber = NULL;
}

static void flush_at_exit(void)
{
	if (subscriber && tracer == getpid())
		activity_flush(true);
}

static void start(void)
{
	CUpti_SubscriberHandle own = NULL;

	if (!load_cupti()) {
		scaler_host->warn(UNRECORDED ": put the folder of libcupti.so.12 or .13 in "
					     "LD_LIBRARY_PATH");
		return;
	}

	CUptiResult result = cupti.cuptiSubscribe(&own, calls_hear, NULL);

	if (result == CUPTI_SUCCESS) {
		subscriber = own;
		tracer = getpid();
		calls_enable(own);
		result = activity_start();
	}
	if (result == CUPTI_SUCCESS) {
		atexit(flush_at_exit);
	} else {
		warn_of(result);
		stop();
	}
}

/* The driver calls it once, within cuInit(). That goes on, whatever became of the tracing. */
ADAPTER_EXPORTED int InitializeInjection(void);
int InitializeInjection(void)
{
	pthread_mutex_lock(&lock);
	if (scaler_host && !tracer && !is_the_programs)
		start();
	pthread_mutex_unlock(&lock);
	return 1;
}

static bool begins(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* CUPTI serves one client. The shim asks this before the program's first call of each function. */
void *scaler_wrap(const char *symbol)
{
	if (!begins(symbol, "cuptiSubscribe") && !begins(symbol, "cuptiActivity") &&
	    !begins(symbol, "cuptiFinalize"))
		return NULL;
	pthread_mutex_lock(&lock);
	is_the_programs = true;
	stop();
	pthread_mutex_unlock(&lock);
	scaler_host->warn(UNRECORDED " once it uses CUPTI itself, which serves only one client");
	return NULL;
}
