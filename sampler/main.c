/* scaler-record: runs a command, and records its calls and its perf events. */
#include <stdio.h>

#include "lib/base/error.h"
#include "sampler/cli/check.h"
#include "sampler/cli/check_counters.h"
#include "sampler/launch/launch.h"
#include "sampler/launch/room.h"
#include "sampler/launch/running.h"
#include "sampler/names/symbolize.h"
#include "sampler/perf/events.h"
#include "sampler/perf/keeper.h"
#include "sampler/repeat.h"

static int fail(const struct error *err, int status)
{
	fprintf(stderr, "scaler-record: %s\n", err->message);
	return status;
}

int main(int argc, char **argv)
{
	struct options options;
	struct error err;
	int status;

	room_resume(argv);
	options_parse(argc, argv, &options);
	if (options.check)
		return check_machine(stdout) ? 0 : EXIT_RECORDER;
	if (options.check_counters) {
		status = check_counters(stdout, &err);
		return status < 0 ? fail(&err, EXIT_RECORDER) : status;
	}
	if (options.list_events)
		return events_list(stdout, &err) < 0 ? fail(&err, EXIT_RECORDER) : 0;
	if (options.symbolize)
		return symbolize(options.output, options.command, options.quiet, &err) < 0
			       ? fail(&err, EXIT_RECORDER)
			       : 0;
	if (options.order)
		return control_send(options.output, options.order, &err) < 0
			       ? fail(&err, EXIT_RECORDER)
			       : 0;
	vec_each(pid, &options.pids)
		if (running_check(*pid, &err) < 0)
			return fail(&err, EXIT_RECORDER);
	if (options.pid)
		options.command = running_command(options.pid);
	if (repeat_init(&options, &err) < 0 || launch_init(argv, &err) < 0)
		return fail(&err, EXIT_RECORDER);
	bool runs_once = !options.pid && options.repeats == 1 && !options.baseline.we_wordc;

	room_make(runs_once ? options.command : NULL);
	int failure = repeat_record(&options, &status, &err);

	if (failure) {
		room_fall_back();
		return fail(&err, failure);
	}
	options_free(&options);
	keeper_leave();
	launch_exit(status);
}
