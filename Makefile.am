AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) $(ELF_CFLAGS) $(DW_CFLAGS) $(JANSSON_CFLAGS) \
	$(ZSTD_CFLAGS) $(SMARTCOLS_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wmissing-prototypes $(SANITIZER_FLAGS)

bin_PROGRAMS =

## lib/

noinst_LIBRARIES = libscaler.a
SCALER_LIBS = libscaler.a $(TRACEEVENT_LIBS) $(DW_LIBS) $(ELF_LIBS) $(ZSTD_LIBS) $(ZLIB_LIBS) -liberty -lm

libscaler_a_SOURCES = \
	lib/base/clock.h \
	lib/base/cursor.h \
	lib/base/duration.c \
	lib/base/duration.h \
	lib/base/error.c \
	lib/base/error.h \
	lib/base/escape.c \
	lib/base/escape.h \
	lib/base/memory.c \
	lib/base/memory.h \
	lib/base/table.h \
	lib/base/util.h \
	lib/base/vec.h

libscaler_a_SOURCES += \
	lib/recording/codec.c \
	lib/recording/codec.h \
	lib/recording/job.c \
	lib/recording/job.h \
	lib/recording/latency.h \
	lib/recording/limits.h \
	lib/recording/recording.c \
	lib/recording/recording.h \
	lib/recording/records.h \
	lib/recording/stream.c \
	lib/recording/stream.h

libscaler_a_SOURCES += \
	lib/perfdata/decode.c \
	lib/perfdata/decode.h \
	lib/perfdata/event.c \
	lib/perfdata/event.h \
	lib/perfdata/format.h \
	lib/perfdata/header.c \
	lib/perfdata/header.h \
	lib/perfdata/maps.c \
	lib/perfdata/maps.h \
	lib/perfdata/order.c \
	lib/perfdata/order.h \
	lib/perfdata/reader.c \
	lib/perfdata/reader.h \
	lib/perfdata/readings.c \
	lib/perfdata/readings.h \
	lib/perfdata/stream.c \
	lib/perfdata/stream.h \
	lib/perfdata/synthesize.c \
	lib/perfdata/synthesize.h \
	lib/perfdata/writer.c \
	lib/perfdata/writer.h

libscaler_a_SOURCES += \
	lib/fold/census.c \
	lib/fold/fold.c \
	lib/fold/fold.h \
	lib/fold/parts.h \
	lib/fold/samples.c \
	lib/fold/sums.c

libscaler_a_SOURCES += \
	lib/freezes/describe.c \
	lib/freezes/detect.c \
	lib/freezes/freezes.h

libscaler_a_SOURCES += \
	lib/symbols/demangle.c \
	lib/symbols/demangle.h \
	lib/symbols/eh_frame.c \
	lib/symbols/image.c \
	lib/symbols/image.h \
	lib/symbols/plt.c \
	lib/symbols/symbols.c \
	lib/symbols/symbols.h \
	lib/symbols/symtab.c \
	lib/symbols/unwind.c \
	lib/symbols/unwind.h

libscaler_a_SOURCES += \
	lib/waits/allocator.c \
	lib/waits/allocator.h \
	lib/waits/cascade.c \
	lib/waits/classes.c \
	lib/waits/company.c \
	lib/waits/graph.c \
	lib/waits/history.c \
	lib/waits/history.h \
	lib/waits/model.h \
	lib/waits/occupancy.c \
	lib/waits/phases.c \
	lib/waits/phases.h \
	lib/waits/pieces.c \
	lib/waits/placing.c \
	lib/waits/placing.h \
	lib/waits/replay.c \
	lib/waits/replay.h \
	lib/waits/scaling.c \
	lib/waits/scaling.h \
	lib/waits/script.c \
	lib/waits/script.h \
	lib/waits/spans.c \
	lib/waits/ticks.c \
	lib/waits/votes.c \
	lib/waits/waits.c \
	lib/waits/waits.h \
	lib/waits/wakers.c \
	lib/waits/what_if.c \
	lib/waits/what_if.h

libscaler_a_SOURCES += \
	lib/perfstat/line.c \
	lib/perfstat/line.h \
	lib/perfstat/lines.c \
	lib/perfstat/lines.h \
	lib/perfstat/name.c \
	lib/perfstat/name.h \
	lib/perfstat/number.c \
	lib/perfstat/number.h \
	lib/perfstat/reader.c \
	lib/perfstat/reader.h

libscaler_a_SOURCES += \
	lib/trace/formats.c \
	lib/trace/formats.h \
	lib/trace/totals.c \
	lib/trace/totals.h \
	lib/trace/wakeups.c \
	lib/trace/wakeups.h

libscaler_a_SOURCES += \
	lib/jit/code_map.c \
	lib/jit/code_map.h \
	lib/jit/jitdump.h \
	lib/jit/names.c \
	lib/jit/names.h \
	lib/jit/parser.c \
	lib/jit/parser.h \
	lib/jit/roles.c \
	lib/jit/roles.h

libscaler_a_SOURCES += \
	lib/profile/attribute.c \
	lib/profile/callers.c \
	lib/profile/callers.h \
	lib/profile/chains.c \
	lib/profile/chains.h \
	lib/profile/code.c \
	lib/profile/counters.c \
	lib/profile/counters.h \
	lib/profile/estimates.c \
	lib/profile/finish.c \
	lib/profile/flames.c \
	lib/profile/flames.h \
	lib/profile/flow.c \
	lib/profile/flow.h \
	lib/profile/from_perf.c \
	lib/profile/from_recording.c \
	lib/profile/from_stat.c \
	lib/profile/gauge.h \
	lib/profile/idle.c \
	lib/profile/index.c \
	lib/profile/index.h \
	lib/profile/iterations.c \
	lib/profile/jit.c \
	lib/profile/kernel.c \
	lib/profile/load.c \
	lib/profile/load.h \
	lib/profile/loader.c \
	lib/profile/loader.h \
	lib/profile/merge.h \
	lib/profile/movement.c \
	lib/profile/profile.c \
	lib/profile/profile.h \
	lib/profile/coverage.c \
	lib/profile/rows.c \
	lib/profile/samples.c \
	lib/profile/series.c \
	lib/profile/series.h \
	lib/profile/spread.c \
	lib/profile/spread.h \
	lib/profile/span.h \
	lib/profile/stacks.c \
	lib/profile/stacks.h \
	lib/profile/stat_file.c \
	lib/profile/tally.c \
	lib/profile/tally.h \
	lib/profile/traced.c \
	lib/profile/versus.c \
	lib/profile/versus.h

libscaler_a_SOURCES += \
	lib/changes/changes.c \
	lib/changes/changes.h \
	lib/changes/detect.c \
	lib/changes/detect.h \
	lib/changes/speed.c \
	lib/changes/speed.h \
	lib/changes/suspects.c \
	lib/changes/suspects.h \
	lib/changes/course.c \
	lib/changes/course.h \
	lib/diff/causes.c \
	lib/diff/claims.h \
	lib/diff/clock.c \
	lib/diff/clock.h \
	lib/diff/consequences.c \
	lib/diff/counters.c \
	lib/diff/diff.c \
	lib/diff/diff.h \
	lib/diff/finding.c \
	lib/diff/finding.h \
	lib/diff/from_profile.c \
	lib/diff/ledger.c \
	lib/diff/ledger.h \
	lib/diff/load.c \
	lib/diff/load.h \
	lib/diff/machine.c \
	lib/diff/machine.h \
	lib/diff/match.c \
	lib/diff/match.h \
	lib/diff/rows.c \
	lib/diff/rows.h \
	lib/stats/compare.c \
	lib/stats/compare.h \
	lib/stats/segment.c \
	lib/stats/segment.h \
	lib/stats/student.c \
	lib/stats/student.h

libscaler_a_SOURCES += \
	lib/overview/aggregate.c \
	lib/overview/aggregate.h \
	lib/overview/builder.c \
	lib/overview/builder.h \
	lib/overview/disturbances.c \
	lib/overview/disturbances.h \
	lib/overview/finish.c \
	lib/overview/layout.c \
	lib/overview/layout.h \
	lib/overview/peers.c \
	lib/overview/peers.h \
	lib/overview/places.c \
	lib/overview/places.h \
	lib/overview/read.c \
	lib/overview/read.h \
	lib/overview/solver.c \
	lib/overview/solver.h \
	lib/overview/spans.c \
	lib/overview/spans.h \
	lib/overview/spool.c \
	lib/overview/spool.h \
	lib/overview/timeline.c \
	lib/overview/timeline.h \
	lib/traces/formats.h \
	lib/traces/lines.c \
	lib/traces/lines.h \
	lib/traces/paraver.c \
	lib/traces/paraver_labels.c \
	lib/traces/paraver_labels.h \
	lib/traces/pj_dump.c \
	lib/traces/trace.c \
	lib/traces/trace.h

libscaler_a_SOURCES += \
	lib/spans/distribution.c \
	lib/spans/distribution.h \
	lib/spans/focus.c \
	lib/spans/focus.h \
	lib/spans/group.c \
	lib/spans/group.h \
	lib/spans/requests.c \
	lib/spans/requests.h \
	lib/spans/tail.c \
	lib/spans/tail.h \
	lib/spans/variance.c \
	lib/spans/variance.h

## include/

include_HEADERS = include/scaler.h

## interpose/

ARCH_CPPFLAGS = -I$(top_srcdir)/interpose/arch/$(ARCH)

# A shared object, built as a program since it needs nothing of libtool. It runs between a call
# and its callee, so it may touch no vector register, and call nothing that the compiler chooses.
shimdir = $(pkglibdir)
shim_PROGRAMS = libscaler-shim.so
SHIM_CFLAGS = -fPIC -fvisibility=hidden -ffreestanding -fno-stack-protector -fno-sanitize=all \
	-fasynchronous-unwind-tables -ftls-model=initial-exec -mgeneral-regs-only
libscaler_shim_so_CPPFLAGS = -D_GNU_SOURCE -Wp,-U_FORTIFY_SOURCE -I$(top_srcdir) $(ARCH_CPPFLAGS)
libscaler_shim_so_CFLAGS = $(AM_CFLAGS) $(SHIM_CFLAGS)
libscaler_shim_so_LDFLAGS = -shared -nostartfiles -Wl,-z,initfirst,-z,now,-z,relro,-z,defs \
	-Wl,--sort-section=name
libscaler_shim_so_LDADD =
libscaler_shim_so_SOURCES = \
	interpose/arena.h \
	interpose/aside.c \
	interpose/aside.h \
	interpose/attach.c \
	interpose/attach.h \
	interpose/backtrace.c \
	interpose/backtrace.h \
	interpose/calibrate.c \
	interpose/calibrate.h \
	interpose/counter_attr.h \
	interpose/counters.c \
	interpose/counters.h \
	interpose/dynamic.c \
	interpose/dynamic.h \
	interpose/eligible.c \
	interpose/eligible.h \
	interpose/environment.c \
	interpose/environment.h \
	interpose/exec.c \
	interpose/exec.h \
	interpose/focus.c \
	interpose/focus.h \
	interpose/follow.c \
	interpose/follow.h \
	interpose/frames.c \
	interpose/frames.h \
	interpose/freestanding.c \
	interpose/freestanding.h \
	interpose/gauge.c \
	interpose/gauge.h \
	interpose/heat.c \
	interpose/heat.h \
	interpose/hooks.c \
	interpose/hooks.h \
	interpose/interest.c \
	interpose/interest.h \
	interpose/instruction.h \
	interpose/jvm/agent.c \
	interpose/jvm/agent.h \
	interpose/jvm/jvmti.h \
	interpose/marks.c \
	interpose/marks.h \
	interpose/modules.c \
	interpose/modules.h \
	interpose/pause.c \
	interpose/pause.h \
	interpose/patch.c \
	interpose/patch.h \
	interpose/quick.h \
	interpose/real.c \
	interpose/real.h \
	interpose/redirect.c \
	interpose/redirect.h \
	interpose/roles.c \
	interpose/roles.h \
	interpose/sanitizer.c \
	interpose/sanitizer.h \
	interpose/scan.c \
	interpose/scan.h \
	interpose/sites.c \
	interpose/sites.h \
	interpose/slots.c \
	interpose/slots.h \
	interpose/special.c \
	interpose/special.h \
	interpose/start.c \
	interpose/store.c \
	interpose/store.h \
	interpose/tables.h \
	interpose/text.c \
	interpose/trace.c \
	interpose/trace.h \
	interpose/thread.c \
	interpose/thread.h

if ARCH_AARCH64
# libgcc's outline atomics have no BTI note, and call libc to set themselves up.
SHIM_CFLAGS += -mbranch-protection=standard -mno-outline-atomics
libscaler_shim_so_SOURCES += \
	interpose/arch/aarch64/arch-clock.h \
	interpose/arch/aarch64/arch-counter.h \
	interpose/arch/aarch64/arch.h \
	interpose/arch/aarch64/decode.c \
	interpose/arch/aarch64/idle.S \
	interpose/arch/aarch64/macros.inc \
	interpose/arch/aarch64/redirect.c \
	interpose/arch/aarch64/registers.h \
	interpose/arch/aarch64/returns.S \
	interpose/arch/aarch64/stubs.S
endif

if ARCH_X86_64
libscaler_shim_so_SOURCES += \
	interpose/arch/x86_64/arch-clock.h \
	interpose/arch/x86_64/arch-counter.h \
	interpose/arch/x86_64/arch.h \
	interpose/arch/x86_64/cases.c \
	interpose/arch/x86_64/decode.c \
	interpose/arch/x86_64/hot.S \
	interpose/arch/x86_64/idle.S \
	interpose/arch/x86_64/macros.inc \
	interpose/arch/x86_64/returns.S \
	interpose/arch/x86_64/redirect.c \
	interpose/arch/x86_64/registers.h \
	interpose/arch/x86_64/stubs.S
endif

## sampler/

bin_PROGRAMS += scaler-record
scaler_record_CPPFLAGS = $(AM_CPPFLAGS) $(ARCH_CPPFLAGS) -DSHIM_FOLDER='"$(shimdir)"'
scaler_record_LDADD = $(SCALER_LIBS) $(EVENTS_LIBS) -lpthread
scaler_record_SOURCES = \
	$(EVENTS_SOURCES) \
	$(HOST_SOURCES) \
	$(TRACING_SOURCES) \
	interpose/eligible.c \
	interpose/text.c \
	sampler/block.c \
	sampler/block.h \
	sampler/catalog.c \
	sampler/catalog.h \
	sampler/check.c \
	sampler/check.h \
	sampler/detail.c \
	sampler/detail.h \
	sampler/handoffs.c \
	sampler/handoffs.h \
	sampler/handover.c \
	sampler/handover.h \
	sampler/iterations.c \
	sampler/iterations.h \
	sampler/kept.c \
	sampler/kept.h \
	sampler/machine_load.c \
	sampler/machine_load.h \
	sampler/main.c \
	sampler/mishaps.c \
	sampler/mishaps.h \
	sampler/notes.c \
	sampler/notes.h \
	sampler/peek.c \
	sampler/peek.h \
	sampler/record.c \
	sampler/record.h \
	sampler/repeat.c \
	sampler/repeat.h \
	sampler/rows.c \
	sampler/rows.h \
	sampler/run.h \
	sampler/session.c \
	sampler/session.h \
	sampler/sharing.c \
	sampler/sharing.h \
	sampler/spans.c \
	sampler/spans.h \
	sampler/sockets.c \
	sampler/sockets.h \
	sampler/trace_setup.c \
	sampler/trace_setup.h \
	sampler/task.c \
	sampler/task.h \
	sampler/tasks.c \
	sampler/tasks.h \
	sampler/budget.c \
	sampler/budget.h \
	sampler/control.c \
	sampler/control.h \
	sampler/holders.c \
	sampler/holders.h \
	sampler/leave.c \
	sampler/leave.h \
	sampler/long_options.c \
	sampler/long_options.h \
	sampler/pausing.c \
	sampler/pausing.h \
	sampler/ticker.c \
	sampler/ticker.h \
	sampler/timebase.c \
	sampler/timebase.h \
	sampler/waits.c \
	sampler/waits.h

EVENTS_LIBS = -lpfm
EVENTS_SOURCES = \
	sampler/counter.c \
	sampler/counter.h \
	sampler/cpus.c \
	sampler/cpus.h \
	sampler/event_list.c \
	sampler/event_plan.c \
	sampler/event_plan.h \
	sampler/event_presets.c \
	sampler/event_presets.h \
	sampler/event_set.c \
	sampler/event_set.h \
	sampler/events.c \
	sampler/events.h \
	sampler/keeper.c \
	sampler/keeper.h \
	sampler/pfm.c \
	sampler/pfm.h \
	sampler/ring.c \
	sampler/ring.h \
	sampler/running.c \
	sampler/running.h \
	sampler/rings.c \
	sampler/rings.h \
	sampler/tracefs.c \
	sampler/tracefs.h \
	sampler/tracepoints.c \
	sampler/tracepoints.h

TRACING_SOURCES = \
	sampler/labels.c \
	sampler/labels.h \
	sampler/syscalls.c \
	sampler/syscalls.h \
	sampler/tracing.c \
	sampler/tracing.h

HOST_SOURCES = \
	sampler/command.c \
	sampler/command.h \
	sampler/facts.c \
	sampler/facts.h \
	sampler/folder.c \
	sampler/folder.h \
	sampler/gauge.c \
	sampler/gauge.h \
	sampler/inherited.c \
	sampler/inherited.h \
	sampler/jit.c \
	sampler/jit.h \
	sampler/jit_node_log.c \
	sampler/jit_node_log.h \
	sampler/jit_source.c \
	sampler/jit_source.h \
	sampler/launch.c \
	sampler/launch.h \
	sampler/namer.c \
	sampler/namer.h \
	sampler/options.c \
	sampler/options.h \
	sampler/rank.c \
	sampler/rank.h \
	sampler/witness.c \
	sampler/witness.h

## report/

bin_PROGRAMS += scaler-report
noinst_LIBRARIES += libreport.a
REPORT_LIBS = libreport.a $(SCALER_LIBS) $(JANSSON_LIBS) $(SMARTCOLS_LIBS)

scaler_report_LDADD = $(REPORT_LIBS)
scaler_report_SOURCES = \
	report/main.c \
	report/options.c \
	report/options.h \
	report/terminal.c \
	report/terminal.h

libreport_a_SOURCES = \
	$(EXPORT_SOURCES) \
	$(HTML_SOURCES) \
	$(VIEW_SOURCES) \
	report/arrange.h \
	report/comparison_parts.h \
	report/counter_parts.h \
	report/finding_parts.h \
	report/finding_words.h \
	report/export.h \
	report/exports/common.h \
	report/format.h \
	report/names.h \
	report/output.h \
	report/overview_parts.h \
	report/page.h \
	report/parts.h \
	report/render.h \
	report/stat_parts.h \
	report/wait_parts.h \
	report/span_parts.h \
	report/view.h

EXPORT_SOURCES = \
	report/export.c \
	report/exports/common.c \
	report/exports/csv.c \
	report/exports/dot.c \
	report/exports/folded.c \
	report/exports/markdown.c \
	report/exports/paje.c \
	report/exports/paraver.c \
	report/exports/pprof.c \
	report/exports/trace.c \
	report/output.c

HTML_SOURCES = \
	report/html/data.c \
	report/html/data.h \
	report/html/data_flames.c \
	report/html/data_overview.c \
	report/html/data_page.c \
	report/html/data_spreads.c \
	report/html/document.c \
	report/html/html.c \
	report/html/html.h

WEB_JS = \
	report/web/axes.js \
	report/web/bars.js \
	report/web/colours.js \
	report/web/counters.js \
	report/web/data.js \
	report/web/detail.js \
	report/web/dom.js \
	report/web/figure.js \
	report/web/findings.js \
	report/web/flame.js \
	report/web/flame_tree.js \
	report/web/flow.js \
	report/web/format.js \
	report/web/graph.js \
	report/web/histogram.js \
	report/web/layers.js \
	report/web/main.js \
	report/web/overview.js \
	report/web/range.js \
	report/web/sections.js \
	report/web/spatiotemporal.js \
	report/web/state.js \
	report/web/steps.js \
	report/web/table.js \
	report/web/temporal.js \
	report/web/thin_rows.js \
	report/web/timeline.js \
	report/web/toolbar.js \
	report/web/versus.js \
	report/web/wait_graph.js

WEB_FILES = \
	$(WEB_JS) \
	report/web/.eslintrc.json \
	report/web/d3.d.ts \
	report/web/style.css \
	report/web/tsconfig.json \
	report/web/types.d.ts

# The page's style and scripts are built into the program, each as a string.
nodist_libreport_a_SOURCES = html-assets.c
CLEANFILES = html-assets.c html-script.js

html-script.js: $(WEB_JS)
	$(AM_V_GEN)cd $(srcdir)/report/web && \
		$(ESBUILD) --bundle --log-level=warning --outfile="$(abs_builddir)/$@" main.js

html-assets.c: html-script.js report/web/style.css $(D3)
	$(AM_V_GEN)embed() { echo "const unsigned char html_$$1[] = {" && \
		od -An -v -tu1 <"$$2" | sed 's/[0-9][0-9]*/&,/g' && echo "0 };"; } && \
	{ embed script html-script.js && embed style $(srcdir)/report/web/style.css && \
		embed d3 $(D3); } >$@.new && mv $@.new $@

# No headers here: the fuzz target compiles these.
VIEW_SOURCES = \
	report/arrange.c \
	report/comparison_parts.c \
	report/counter_parts.c \
	report/finding_parts.c \
	report/finding_words.c \
	report/format.c \
	report/names.c \
	report/overview_parts.c \
	report/overview_picture.c \
	report/page.c \
	report/parts.c \
	report/render_json.c \
	report/render_table.c \
	report/render_text.c \
	report/span_parts.c \
	report/stat_parts.c \
	report/view.c \
	report/wait_parts.c \
	report/views/calls.c \
	report/views/component.c \
	report/views/counters.c \
	report/views/diff.c \
	report/views/freezes.c \
	report/views/flow.c \
	report/views/focus.c \
	report/views/functions.c \
	report/views/info.c \
	report/views/jit.c \
	report/views/sched.c \
	report/views/overview.c \
	report/views/phases.c \
	report/views/stacks.c \
	report/views/summary.c \
	report/views/syscalls.c \
	report/views/tail.c \
	report/views/threads.c \
	report/views/scaling.c \
	report/views/waits.c \
	report/views/what_if.c \
	report/views/vs_perf.c

fuzz_profile_sources = $(EXPORT_SOURCES) $(VIEW_SOURCES)

## tests/

# A unit test is two lines: its name in check_PROGRAMS, and its _SOURCES. One that needs more
# than lib/ lists those files in its _SOURCES, and sets _LDADD = $(LDADD) and the libraries.
TESTS = $(check_PROGRAMS)
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
AM_TESTS_ENVIRONMENT = export CK_TAP_LOG_FILE_NAME=-;
LDADD = tests/unit/libsupport.a $(SCALER_LIBS) $(JANSSON_LIBS) $(CHECK_LIBS)

check_LIBRARIES = tests/unit/libsupport.a
tests_unit_libsupport_a_SOURCES = \
	tests/unit/deeds.c \
	tests/unit/deeds.h \
	tests/unit/made.c \
	tests/unit/made.h \
	tests/unit/main.c \
	tests/unit/support.c \
	tests/unit/support.h

check_PROGRAMS = tests/unit/base
tests_unit_base_SOURCES = tests/unit/base.c

# Unit tests of lib/perfdata/ and the perf events

check_PROGRAMS += tests/unit/perf_reader
tests_unit_perf_reader_SOURCES = tests/unit/perf_reader.c

check_PROGRAMS += tests/unit/perf_maps
tests_unit_perf_maps_SOURCES = tests/unit/perf_maps.c

check_PROGRAMS += tests/unit/events_plan
tests_unit_events_plan_SOURCES = tests/unit/events_plan.c $(EVENTS_SOURCES)
tests_unit_events_plan_LDADD = $(LDADD) $(EVENTS_LIBS)

check_PROGRAMS += tests/unit/events_live
tests_unit_events_live_SOURCES = tests/unit/events_live.c $(EVENTS_SOURCES)
tests_unit_events_live_LDADD = $(LDADD) $(EVENTS_LIBS) -lpthread

check_PROGRAMS += tests/unit/trace
tests_unit_trace_SOURCES = tests/unit/trace.c

# Unit tests of lib/recording/, lib/symbols/ and launching
check_PROGRAMS += tests/unit/recording
tests_unit_recording_SOURCES = tests/unit/recording.c

check_PROGRAMS += tests/unit/symbols
tests_unit_symbols_SOURCES = tests/unit/symbols.c sampler/namer.c

check_PROGRAMS += tests/unit/jit
tests_unit_jit_SOURCES = tests/unit/jit.c

# Unit tests of interpose/ and the session

check_PROGRAMS += tests/unit/shim_text
tests_unit_shim_text_CPPFLAGS = $(AM_CPPFLAGS) $(ARCH_CPPFLAGS)
tests_unit_shim_text_SOURCES = tests/unit/shim_text.c interpose/text.c

if ARCH_X86_64
check_PROGRAMS += tests/unit/shim_follow_x86
tests_unit_shim_follow_x86_CPPFLAGS = $(AM_CPPFLAGS) $(ARCH_CPPFLAGS)
tests_unit_shim_follow_x86_SOURCES = \
	interpose/arch/x86_64/cases.c \
	interpose/arch/x86_64/decode.c \
	interpose/dynamic.c \
	interpose/follow.c \
	interpose/modules.c \
	interpose/text.c \
	tests/unit/shim_follow_x86.c
endif

# Unit tests of lib/profile/ and report/

check_PROGRAMS += tests/unit/profile
tests_unit_profile_SOURCES = tests/unit/profile.c

check_PROGRAMS += tests/unit/waits
tests_unit_waits_SOURCES = tests/unit/waits.c

check_PROGRAMS += tests/unit/scaling
tests_unit_scaling_SOURCES = tests/unit/scaling.c

check_PROGRAMS += tests/unit/replay
tests_unit_replay_SOURCES = tests/unit/replay.c

check_PROGRAMS += tests/unit/wakes
tests_unit_wakes_SOURCES = tests/unit/wakes.c sampler/waits.c

check_PROGRAMS += tests/unit/flames
tests_unit_flames_SOURCES = tests/unit/flames.c

check_PROGRAMS += tests/unit/counters
tests_unit_counters_SOURCES = tests/unit/counters.c

check_PROGRAMS += tests/unit/report
tests_unit_report_SOURCES = tests/unit/report.c
tests_unit_report_LDADD = tests/unit/libsupport.a $(REPORT_LIBS) $(CHECK_LIBS)

# Unit tests of lib/stats/, lib/diff/ and lib/changes/

check_PROGRAMS += tests/unit/stats
tests_unit_stats_SOURCES = tests/unit/stats.c

check_PROGRAMS += tests/unit/diff
tests_unit_diff_SOURCES = tests/unit/diff.c

check_PROGRAMS += tests/unit/changes
tests_unit_changes_SOURCES = tests/unit/changes.c

# Unit tests of lib/overview/ and merged jobs

check_PROGRAMS += tests/unit/aggregate
tests_unit_aggregate_SOURCES = tests/unit/aggregate.c

check_PROGRAMS += tests/unit/job
tests_unit_job_SOURCES = tests/unit/job.c

check_PROGRAMS += tests/unit/spans
tests_unit_spans_SOURCES = tests/unit/spans.c

# Unit tests of lib/spans/

check_PROGRAMS += tests/unit/tail
tests_unit_tail_SOURCES = tests/unit/tail.c

# End-to-end tests and fuzz targets

EXTRA_DIST = \
	tests/.clang-tidy \
	tests/arm64 \
	tests/browser.py \
	tests/conftest.py \
	tests/e2e \
	tests/fuzz \
	tests/harness.py \
	tests/hazards \
	tests/slowdowns \
	tests/known_counts.py \
	tests/programs \
	tests/recordings \
	tests/tools

## docs/ and scripts/

dist_man1_MANS = \
	docs/scaler-record.1 \
	docs/scaler-report.1

EXTRA_DIST += \
	$(WEB_FILES) \
	.clang-format \
	.clang-tidy \
	.shellcheckrc \
	DEVELOPERS.md \
	README.md \
	docs \
	scripts \
	setup.cfg

## Completion and packaging

zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = completion/_scaler

# bash loads a command's completion from a file of that name.
bashcompletiondir = $(datadir)/bash-completion/completions
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(bashcompletiondir)"
	for name in $(bin_PROGRAMS); do \
		$(INSTALL_DATA) $(srcdir)/completion/scaler.bash "$(DESTDIR)$(bashcompletiondir)/$$name" \
			|| exit; \
	done
uninstall-local:
	for name in $(bin_PROGRAMS); do rm -f "$(DESTDIR)$(bashcompletiondir)/$$name"; done

EXTRA_DIST += \
	completion/scaler.bash \
	debian/changelog \
	debian/control \
	debian/docs \
	debian/rules \
	debian/source
