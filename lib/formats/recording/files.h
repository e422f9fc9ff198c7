/* The names that a recorder writes in a recording's folder, and beside it. */
#pragma once

#include "lib/formats/recording/records.h"

#define RECORDING_OLD_SUFFIX ".old" /* of the folder that a recording replaced */

/* Files that are there only for a moment: the next version of one, and orders to the recorder. */
#define FOLDER_NEW_SUFFIX ".new"
#define FOLDER_ORDER_PREFIX "order-"

/* For fnmatch with FNM_EXTMATCH. */
#define RECORDING_OWN_FILES                                                            \
	"@(@(" RECORDING_FORMAT_FILE "|" RECORDING_CALLS_FILE "|" RECORDING_NAMES_FILE \
	"|" RECORDING_PERF_FILE "?(.+([0-9])))?(" FOLDER_NEW_SUFFIX ")"                \
	"|" FOLDER_ORDER_PREFIX "@(pause|resume|stop))"
