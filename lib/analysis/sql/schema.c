#include "lib/analysis/sql/schema.h"

#include <stddef.h>

/* What has very many rows is stored by ids, in NAME_rows, and read through a view with names. */
const char *const sql_schema[] = {
	"CREATE TABLE notes (level TEXT, text TEXT)",

	"CREATE TABLE runs (run_id INTEGER PRIMARY KEY, run INTEGER, part TEXT, host TEXT,"
	" command TEXT, wall_ns INTEGER, user_ns INTEGER, system_ns INTEGER, max_rss_kb INTEGER,"
	" complete INTEGER, joules REAL)",

	"CREATE TABLE intervals (run_id INTEGER, time_ns INTEGER, end_ns INTEGER, paused_ns "
	"INTEGER,"
	" joules REAL)",

	"CREATE TABLE events (name TEXT, samples INTEGER, period INTEGER, count INTEGER)",

	"CREATE TABLE threads (thread_id INTEGER PRIMARY KEY, run_id INTEGER, run INTEGER,"
	" pid INTEGER, tid INTEGER, name TEXT, process TEXT, start_ns INTEGER, end_ns INTEGER,"
	" device TEXT)",

	"CREATE TABLE locations (location_id INTEGER PRIMARY KEY, component TEXT, function TEXT,"
	" name TEXT, file TEXT, line INTEGER)",

	"CREATE TABLE frames (location_id INTEGER, depth INTEGER, function TEXT, name TEXT,"
	" file TEXT, line INTEGER, PRIMARY KEY (location_id, depth)) WITHOUT ROWID",

	"CREATE TABLE stacks (stack_id INTEGER PRIMARY KEY, caller_id INTEGER,"
	" location_id INTEGER, reach TEXT)",

	"CREATE TABLE sites (site_id INTEGER PRIMARY KEY, caller TEXT, callee TEXT, symbol TEXT,"
	" timing TEXT, calling_function TEXT, location_id INTEGER)",

	"CREATE TABLE sample_rows (time_ns INTEGER, thread_id INTEGER, event TEXT, count INTEGER,"
	" period INTEGER, cpu_ns INTEGER, cpu INTEGER, site_id INTEGER, stack_id INTEGER)",

	"CREATE VIEW samples AS SELECT time_ns, run, pid, tid, component, function, file, line,"
	" stack_id, event, count, period, cpu_ns, cpu, site_id, thread_id"
	" FROM sample_rows JOIN threads USING (thread_id) JOIN stacks USING (stack_id)"
	" JOIN locations USING (location_id)",

	"CREATE TABLE call_rows (time_ns INTEGER, end_ns INTEGER, thread_id INTEGER,"
	" site_id INTEGER, count INTEGER, total_ns INTEGER, max_ns INTEGER)",

	"CREATE VIEW calls AS SELECT time_ns, c.end_ns, run, pid, tid, caller, callee, symbol,"
	" count, total_ns, max_ns, timing, calling_function, site_id, thread_id"
	" FROM call_rows c JOIN threads USING (thread_id) JOIN sites USING (site_id)",

	"CREATE TABLE wait_rows (time_ns INTEGER, end_ns INTEGER, thread_id INTEGER, kind TEXT,"
	" waits_for TEXT, count INTEGER, blocked_ns INTEGER, effect_ns INTEGER, object INTEGER,"
	" descriptor TEXT, waker_id INTEGER, site_id INTEGER, stack_id INTEGER)",

	"CREATE VIEW waits AS SELECT time_ns, w.end_ns, t.run, t.pid, t.tid, kind, waits_for,"
	" symbol AS function, callee AS component, caller, count, blocked_ns, effect_ns, object,"
	" descriptor, waker.tid AS waker_tid, stack_id, site_id, w.thread_id"
	" FROM wait_rows w JOIN threads t USING (thread_id) JOIN sites USING (site_id)"
	" LEFT JOIN threads waker ON waker.thread_id = waker_id",

	"CREATE TABLE time_rows (thread_id INTEGER, component TEXT, function TEXT, state TEXT,"
	" self_ns REAL, site_id INTEGER, stack_id INTEGER)",

	"CREATE VIEW times AS SELECT run, pid, tid, component, function, state, self_ns, site_id,"
	" stack_id, thread_id FROM time_rows JOIN threads USING (thread_id)",

	"CREATE TABLE request_rows (time_ns INTEGER, end_ns INTEGER, run INTEGER,"
	" thread_id INTEGER, number INTEGER, count INTEGER, total_ns INTEGER, max_ns INTEGER)",

	"CREATE VIEW requests AS SELECT time_ns, r.end_ns, r.run, pid, tid, number, count,"
	" total_ns, max_ns, thread_id FROM request_rows r LEFT JOIN threads USING (thread_id)",

	"CREATE TABLE launch_rows (time_ns INTEGER, end_ns INTEGER, thread_id INTEGER, kind TEXT,"
	" function TEXT, lane_id INTEGER, count INTEGER, total_ns INTEGER, max_ns INTEGER,"
	" queued_ns INTEGER, bytes INTEGER, site_id INTEGER, stack_id INTEGER)",

	"CREATE VIEW launches AS SELECT time_ns, l.end_ns, t.run, t.pid, t.tid, kind, function,"
	" lane.device, lane_id, count, total_ns, max_ns, queued_ns, bytes, site_id, stack_id,"
	" l.thread_id FROM launch_rows l JOIN threads t USING (thread_id)"
	" JOIN threads lane ON lane.thread_id = lane_id",

	"CREATE TABLE message_rows (time_ns INTEGER, end_ns INTEGER, thread_id INTEGER, kind TEXT,"
	" function TEXT, rank INTEGER, peer INTEGER, count INTEGER, bytes INTEGER,"
	" total_ns INTEGER, other_ns INTEGER, other_id INTEGER, site_id INTEGER, stack_id INTEGER)",

	"CREATE VIEW messages AS SELECT time_ns, m.end_ns, run, pid, tid, kind, function, rank,"
	" peer, count, bytes, total_ns, other_ns, other_id, site_id, stack_id, thread_id"
	" FROM message_rows m JOIN threads USING (thread_id)",

	"CREATE TABLE task_rows (time_ns INTEGER, end_ns INTEGER, thread_id INTEGER, kind TEXT,"
	" construct TEXT, construct_id INTEGER, peer_id INTEGER, count INTEGER, total_ns INTEGER,"
	" max_ns INTEGER, site_id INTEGER, stack_id INTEGER)",

	"CREATE VIEW tasks AS SELECT time_ns, t.end_ns, run, pid, tid, kind, construct, file, line,"
	" construct_id, peer_id, count, total_ns, max_ns, site_id, stack_id, thread_id"
	" FROM task_rows t JOIN threads USING (thread_id) JOIN sites USING (site_id)"
	" LEFT JOIN locations USING (location_id)",

	"CREATE TABLE state_names (state_id INTEGER PRIMARY KEY, state TEXT)",

	"CREATE TABLE state_rows (time_ns INTEGER, duration_ns INTEGER, thread_id INTEGER,"
	" state_id INTEGER)",

	"CREATE VIEW states AS SELECT time_ns, duration_ns, run, pid, tid, name AS thread, state,"
	" thread_id FROM state_rows JOIN threads USING (thread_id)"
	" JOIN state_names USING (state_id)",

	NULL,
};
