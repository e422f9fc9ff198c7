#include "config.h"

#include "sampler/output/facts.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "lib/base/util.h"
#include "lib/formats/recording/stream.h"
#include "sampler/cli/options.h"
#include "sampler/perf/events.h"

static void put(struct stream *stream, const char *key, const char *value)
{
	if (value)
		stream_put(stream, &(struct record){ .kind = RECORD_FACT, .fact = { key, value } });
}

/* NULL where the kernel gives no name, as on arm64. */
static char *cpu_model(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	CLEANUP(freep) char *line = NULL;
	char *model = NULL, maker[16] = "", part[16];
	size_t size;

	if (!file)
		return NULL;
	while (!model && getline(&line, &size, file) > 0) {
		sscanf(line, "model name : %m[^\n]", &model);
		/* Arm's cores give numbers instead. */
		sscanf(line, "CPU implementer : %15s", maker);
		if (sscanf(line, "CPU part : %15s", part) == 1)
			model = mem_format("Arm implementer %s, part %s", maker, part);
	}
	fclose(file);
	return model;
}

void facts_put(struct stream *stream, const struct options *options)
{
	CLEANUP(freep) char *cwd = getcwd(NULL, 0);
	CLEANUP(freep) char *cpu = cpu_model();
	struct utsname system;

	uname(&system);
	put(stream, "version", PACKAGE_VERSION);
	for (char **word = options->command; *word; word++)
		put(stream, "arg", *word);
	vec_each(option, &options->given)
		put(stream, "option", *option);
	vec_each(pattern, &options->progress)
		if (pattern->caller)
			put(stream, FACT_PROGRESS_CALLER, pattern->calling_function ?: "*");
	put(stream, "pair", options->pair);
	put(stream, "cwd", cwd);
	put(stream, "host", system.nodename);
	put(stream, "kernel", system.release);
	put(stream, "cpu", cpu ? cpu : system.machine);
}

static void put_told(const char *key, const char *value, void *stream)
{
	put(stream, key, value);
}

void facts_put_events(struct stream *stream, const struct events *events)
{
	events_tell_facts(events, put_told, stream);
}
