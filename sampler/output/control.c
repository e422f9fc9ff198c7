#include "sampler/output/control.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/formats/recording/recording.h"
#include "sampler/cli/options.h"
#include "sampler/output/folder.h"

#define LOOK_NS (50 * NS_PER_MS)
#define PATIENCE_S 30
#define POLL_US 5000

static const char *const files[ORDERS] = {
	[ORDER_PAUSE] = FOLDER_ORDER_PREFIX "pause",
	[ORDER_RESUME] = FOLDER_ORDER_PREFIX "resume",
	[ORDER_STOP] = FOLDER_ORDER_PREFIX "stop",
};

static bool is_given(int folder, enum order order)
{
	return faccessat(folder, files[order], F_OK, 0) == 0;
}

struct control control_begin(const struct options *options, int folder_fd, int64_t start_ns)
{
	return (struct control){ options, folder_fd, start_ns, start_ns, .held = options->paused };
}

static void take_order(struct control *control, int64_t now_ns)
{
	control->looked_ns = now_ns;
	for (enum order order = ORDER_PAUSE; order < ORDERS && !control->taken; order++)
		if (is_given(control->folder, order))
			control->taken = order;
	if (control->taken == ORDER_RESUME && control->held)
		control->cycle_ns = now_ns;
	if (control->taken)
		control->held = control->taken == ORDER_PAUSE;
}

static int64_t place_in_cycle(const struct control *control, int64_t now_ns)
{
	return MAX(0, now_ns - control->cycle_ns) % control->options->duty_period_ns;
}

enum order control_decide(struct control *control, int64_t now_ns)
{
	const struct options *options = control->options;

	if (now_ns - control->looked_ns >= LOOK_NS)
		take_order(control, now_ns);
	if (control->taken == ORDER_STOP ||
	    (options->duration_ns && now_ns - control->start_ns >= options->duration_ns))
		return ORDER_STOP;
	if (control->held ||
	    (options->duty_period_ns && place_in_cycle(control, now_ns) >= options->duty_ns))
		return ORDER_PAUSE;
	return ORDER_RESUME;
}

void control_confirm(struct control *control)
{
	if (control->taken)
		unlinkat(control->folder, files[control->taken], 0);
	control->taken = ORDER_NONE;
}

int control_quiet_ms(const struct control *control, int64_t now_ns, int most_ms)
{
	const struct options *options = control->options;
	int64_t quiet_ns = most_ms * NS_PER_MS;

	if (options->duration_ns)
		quiet_ns = MIN(quiet_ns, control->start_ns + options->duration_ns - now_ns);
	if (options->duty_period_ns) {
		int64_t place_ns = place_in_cycle(control, now_ns);
		int64_t edge_ns =
			place_ns < options->duty_ns ? options->duty_ns : options->duty_period_ns;

		quiet_ns = MIN(quiet_ns, edge_ns - place_ns);
	}
	return (int)howmany(MAX(quiet_ns, 0), NS_PER_MS);
}

/* A recorder holds a lock on its folder until the recording is whole. */
static bool is_being_written(int folder)
{
	if (flock(folder, LOCK_SH | LOCK_NB) < 0)
		return true;
	flock(folder, LOCK_UN);
	return false;
}

static int await(int folder, const char *path, enum order order, struct error *err)
{
	int64_t limit_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_S * NS_PER_S;

	while (is_being_written(folder)) {
		if (order != ORDER_STOP && !is_given(folder, order))
			return 0;
		if (clock_ns(CLOCK_MONOTONIC) > limit_ns)
			return error_set(
				err, -ETIMEDOUT,
				"the recorder of %s gave no answer in %d s: is it stopped?", path,
				PATIENCE_S);
		usleep(POLL_US);
	}
	if (order == ORDER_STOP || !is_given(folder, order))
		return 0;
	return error_set(err, -ESRCH, "the recording in %s has ended", path);
}

int control_send(const char *path, enum order order, struct error *err)
{
	CLEANUP(fd_closep) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return error_from_errno(err, "cannot open %s", path);
	if (recording_version(folder) < 0 || !is_being_written(folder))
		return error_set(err, -ESRCH,
				 "nothing is being recorded to %s; name the folder with -o", path);
	if (mknodat(folder, files[order], S_IFREG | S_IRUSR | S_IWUSR, 0) < 0 && errno != EEXIST)
		return error_from_errno(err, "cannot write to %s", path);

	int rc = await(folder, path, order, err);

	unlinkat(folder, files[order], 0);
	return rc;
}
