/* Tracepoint formats of other kernels, and joining wake-ups to stretches. */
#include <endian.h>

#include "lib/base/util.h"
#include "lib/base/vec.h"
#include "lib/formats/tracepoints/wakeups.h"
#include "tests/unit/support.h"

#define FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
#define FORMAT(name, id, fields)                                                              \
	"name: " name "\nID: " #id "\nformat:\n" FIELD("unsigned short common_type", 0, 2, 0) \
		FIELD("unsigned char common_flags", 2, 1, 0) "\n" fields                      \
							     "\nprint fmt: \"%d\", 1 / 0\n"

/* A 32-bit kernel, which keeps names after the fields. */
static const char switch_format[] =
	FORMAT("sched_switch", 7,
	       FIELD("__data_loc char[] next_comm", 4, 4, 0) FIELD("long prev_state", 8, 4, 1)
		       FIELD("pid_t next_pid", 12, 4, 1) FIELD("pid_t prev_pid", 16, 4, 1));
static const char exit_format[] =
	FORMAT("sys_exit", 9, FIELD("long id", 4, 4, 1) FIELD("long ret", 8, 4, 1));
static const char odd_format[] = FORMAT("sched_waking", 8, FIELD("pid_t pid", 4, 3, 1));

static struct trace_formats *parse(size_t cut)
{
	struct trace_texts texts = { "", "",
				     .formats = { [TRACE_SWITCH] = (char *)switch_format,
						  [TRACE_WAKING] = (char *)odd_format,
						  [TRACE_SYS_EXIT] = (char *)exit_format } };
	size_t size;
	CLEANUP(freep) char *data = trace_data_make(&texts, &size);

	return trace_formats_parse(data, size < cut ? size : cut);
}

START_TEST(fields_are_found_where_their_kernel_put_them)
{
	struct trace_formats *formats = parse(SIZE_MAX);
	struct {
		uint16_t type;
		uint8_t flags, unused;
		uint32_t place, state, next, previous;
		char name[4];
	} payload = { 7, 0x10, 0, 4 << 16 | 20, 2, 41, 40, "cc1" };
	struct trace_event event;

	ck_assert(trace_decode(formats, &payload, sizeof(payload), &event));
	ck_assert(event.kind == TRACE_SWITCH && event.in_soft_irq && !event.in_hard_irq);
	ck_assert(event.switched.from == 40 && event.switched.to == 41);
	ck_assert(event.switched.uninterruptible && !event.switched.preempted);
	ck_assert_str_eq(event.switched.to_name, "cc1");
	payload.place = 4 << 16 | 22;
	ck_assert(trace_decode(formats, &payload, sizeof(payload), &event));
	ck_assert_str_eq(event.switched.to_name, "");
	ck_assert(!trace_decode(formats, &payload, 19, &event));

	payload.type = 9;
	payload.state = (uint32_t)-2;
	ck_assert(trace_decode(formats, &payload, sizeof(payload), &event));
	ck_assert(event.kind == TRACE_SYS_EXIT && event.syscall.failed);
	payload.type = 8;
	ck_assert(!trace_decode(formats, &payload, sizeof(payload), &event));
	ck_assert_int_eq(trace_formats_id(formats, TRACE_WAKING), -1);
	trace_formats_free(formats);
}
END_TEST

START_TEST(data_that_is_cut_short_has_no_formats)
{
	for (size_t cut = 0; cut < sizeof(switch_format); cut++)
		ck_assert_ptr_null(parse(cut));
}
END_TEST

START_TEST(a_big_endian_kernel_is_read)
{
	static const char start[] = "\027\010Dtracing0.6\0\1\4\0\0\20\0"
				    "header_page\0\0\0\0\0\0\0\0\0header_event\0\0\0\0\0\0\0\0\0"
				    "\0\0\0\0\0\0\0\1raw_syscalls\0\0\0\0\1";
	static const uint8_t payload[] = { 0, 9, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0 };
	char data[sizeof(start) + sizeof(uint64_t) + sizeof(exit_format)] = "";
	uint64_t size = htobe64(strlen(exit_format));
	struct trace_event event;

	mempcpy(mempcpy(mempcpy(data, start, sizeof(start) - 1), &size, sizeof(size)), exit_format,
		sizeof(exit_format));

	struct trace_formats *formats = trace_formats_parse(data, sizeof(data));

	ck_assert(formats && trace_decode(formats, payload, sizeof(payload), &event));
	ck_assert(event.syscall.number == 258 && !event.syscall.failed);
	trace_formats_free(formats);
}
END_TEST

static const struct wake_case {
	int64_t wake_us; /* the stretch lasts from 1000 to 2000 */
	bool preempted;
	int64_t waker, queued_us; /* 0 for none */
} wake_cases[] = {
	{ 1700, false, 5, 300 },
	{ 995, false, 5, 1000 }, /* woken on its way to sleep */
	{ 500, false, 0, 0 },    /* that wake-up was for a sleep that never began */
	{ 1700, true, 6, 1000 },
};

START_TEST(a_wait_gets_its_own_waker_once)
{
	const struct wake_case *c = &wake_cases[_i];
	CLEANUP(wakeups_free) struct wakeups wakeups = { 0 };
	struct record_wait off = { .start_ns = NS_PER_MS,
				   .duration_ns = NS_PER_MS,
				   .kind = c->preempted ? WAIT_PREEMPTED : WAIT_NONE },
			   again = off;
	struct record_wakes row = { 0 };

	wakeups_switch(&wakeups, 3, &(struct trace_event){ .switched.from = 9003 },
		       (struct record_waker){ WAKE_THREAD, .thread = 6 });
	ck_assert(wakeups_tid(&wakeups, 9003) == 3 && wakeups_tid(&wakeups, 3) == 0);
	wakeups_wake(&wakeups, 3, c->wake_us * NS_PER_US,
		     (struct record_waker){ WAKE_THREAD, .thread = 5 });
	if (wakeups_explain(&wakeups, 3, &off))
		wakes_add(&row, &off);
	ck_assert_int_eq(off.waker_thread, c->waker);
	ck_assert_int_eq(row.queued_ns, c->queued_us * NS_PER_US);
	ck_assert(!wakeups_explain(&wakeups, 3, &again));
	wakeups_forget(&wakeups, 3);
	ck_assert_uint_eq(wakeups_tid(&wakeups, 9003), 0);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("trace");
	TCase *tests = tcase_create("trace");

	tcase_add_test(tests, fields_are_found_where_their_kernel_put_them);
	tcase_add_test(tests, data_that_is_cut_short_has_no_formats);
	tcase_add_test(tests, a_big_endian_kernel_is_read);
	tcase_add_loop_test(tests, a_wait_gets_its_own_waker_once, 0, ARRAY_SIZE(wake_cases));
	suite_add_tcase(suite, tests);
	return suite;
}
