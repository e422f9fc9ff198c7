/* scaler-top: runs scaler-record, and shows its recording as that grows, or once. */
#include <locale.h>

#include "command/signals.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/top/dump.h"
#include "report/top/heading.h"
#include "report/top/live.h"
#include "report/top/screen.h"

int main(int argc, char **argv)
{
	CLEANUP(top_options_free) struct top_options options;
	struct watch watch;
	struct error err;

	setlocale(LC_CTYPE, "");
	top_options_parse(argc, argv, &options);
	if ((!options.dump && screen_open(&err) < 0) || watch_start(&watch, &options, &err) < 0) {
		screen_close();
		return heading_fail(&err);
	}

	int status = options.dump ? dump_run(&watch) : live_run(&watch);

	watch_stop(&watch);
	watch_release(&watch);
	if (watch.interrupt)
		signal_suffer(watch.interrupt); /* so that a shell's loop ends too */
	return status;
}
