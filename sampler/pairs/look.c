#include "sampler/pairs/look.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <libgen.h>
#include <math.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "lib/base/error.h"
#include "lib/base/memory.h"
#include "lib/base/util.h"

/*
 * A firm verdict may still leave a gate at the smallest effect open. The pairs go on for that,
 * unless the interval is this narrow beside the effect: the change then lies about on the limit.
 */
#define NARROW 0.5

static double number_at(const json_t *report, const char *key)
{
	const json_t *value = json_object_get(report, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool is_settled(const struct look *look, double min_effect)
{
	if (!strcmp(look->verdict, "unsure"))
		return false;
	return !strcmp(look->verdict, "same") || look->low > min_effect ||
	       look->high < -min_effect || (look->high - look->low) / 2 <= NARROW * min_effect;
}

static void take_report(const json_t *report, struct look *look)
{
	*look = (struct look){ .change = number_at(report, "change"),
			       .low = number_at(report, "change_low"),
			       .high = number_at(report, "change_high"),
			       .one_cpu = json_is_true(json_object_get(report, "one_cpu")) };
	snprintf(look->verdict, sizeof(look->verdict), "%s",
		 json_string_value(json_object_get(report, "verdict")) ?: "unsure");
	look->compared = !isnan(look->change);
	look->settled = json_is_true(json_object_get(report, "at_every_look")) &&
			is_settled(look, number_at(report, "min_effect"));
}

/* It inherits the recorder's blocked signals, so Ctrl-C waits for the look and ends the next run.
 */
static int spawn(char *const command[], int output, pid_t *child)
{
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	errno = posix_spawn(child, command[0], &actions, NULL, command, environ);

	int rc = -errno;

	posix_spawn_file_actions_destroy(&actions);
	return rc;
}

int look_at(const char *base, const char *new, struct look *out, struct error *err)
{
	CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);
	int ends[2];
	pid_t child;

	if (!self || pipe2(ends, O_CLOEXEC) < 0)
		return error_from_errno(err, "cannot run scaler-report for the verdict");

	CLEANUP(freep) char *path = mem_format("%s/scaler-report", dirname(self));
	const char *const command[] = { path, "--diff", "--json", "-i", base, "-i", new, NULL };
	int rc = spawn((char *const *)command, ends[1], &child);

	close(ends[1]);

	FILE *output = fdopen(ends[0], "r");
	json_auto_t *report = rc == 0 && output ? json_loadf(output, 0, NULL) : NULL;

	if (output)
		fclose(output);
	if (rc < 0)
		return error_set(err, rc, "cannot run %s for the verdict: %s", path, strerror(-rc));
	waitpid(child, NULL, 0);
	if (!report)
		return error_set(err, -EIO, "no verdict; scaler-report --diff %s %s will say why",
				 base, new);
	take_report(report, out);
	return 0;
}
