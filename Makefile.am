AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) $(ELF_CFLAGS) $(DW_CFLAGS) $(JANSSON_CFLAGS) \
	$(ZSTD_CFLAGS) $(SMARTCOLS_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wmissing-prototypes $(SANITIZER_FLAGS)

bin_PROGRAMS =
noinst_LIBRARIES =
EXTRA_DIST =
include_HEADERS = include/scaler.h

include interpose/Makemodule.am
include lib/Makemodule.am
include command/Makemodule.am
include sampler/Makemodule.am
include report/Makemodule.am
include tests/Makemodule.am

## docs/ and scripts/

EXTRA_PROGRAMS = scripts/benchmarks/unwind
scripts_benchmarks_unwind_SOURCES = scripts/benchmarks/unwind.c
scripts_benchmarks_unwind_LDADD = $(SCALER_LIBS)

dist_man1_MANS = \
	docs/man/scaler-record.1 \
	docs/man/scaler-report.1 \
	docs/man/scaler-top.1

EXTRA_DIST += \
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
