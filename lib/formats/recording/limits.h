/* The format's limits. A writer stays within them, and a reader takes more as damage. */
#pragma once

#define RECORD_FIELDS_MAX 64     /* integers in a record, and strings likewise */
#define RECORD_EVENTS_MAX 256    /* in a run */
#define RECORD_STRING_MAX 65535  /* bytes */
#define FRAME_SIZE_MAX (4 << 20) /* bytes of records in a frame */

/* How often the recorder writes what each thread did. Nothing but samples and waits is finer. */
#define INTERVAL_NS 100000000LL

/* How often it writes that a thread is still in a long wait. */
#define HELD_GAP_NS (10 * INTERVAL_NS)
