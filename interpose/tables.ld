/*
 * Each process pays for every mapping, page and page table of the shim that it touches, and again
 * at each fork. One fault maps the aligned 64 KiB around it. So the code that starts a process lies
 * with the headers, and what runs later lies between the first stubs of either kind.
 */
SECTIONS {
	.starting : {
		*(.text.unlikely)
		*-attach.o(.text) *-real.o(.text) *-calibrate.o(.text) *-aside.o(.text)
		EXCLUDE_FILE(*/arena/* */base/* */compat/* */shared/* */stacks/* */timing/*
			     *-dynamic.o *-modules.o *-slots.o *-stubs.o *-returns.o *-hot.o)
		*(.text .text.* .rodata .rodata.*)
		*-backtrace.o(.text) *-seccomp.o(.text)
		. = ALIGN(64K) + 2K;
	}
	.returns : { *(.stubs.return) }
	.rodata : { EXCLUDE_FILE(*-hot.o) *(.rodata .rodata.*) }
} INSERT BEFORE .init;

SECTIONS {
	.stubs : { *(.stubs.entry) *(.rodata) *(.stubs.hot) }
} INSERT AFTER .text;

/*
 * The data begin on a page of their own, and end within it. The loader then clears .bss first, and
 * so copies the page in one fault.
 */
SECTIONS {
	.padding : { BYTE(0) . = ALIGN(CONSTANT(COMMONPAGESIZE)); }
} INSERT AFTER .exception_ranges;

/*
 * The LARGE variables get a read-only segment of their own, which start() makes writable. As part
 * of .bss they would count against `ulimit -d`, and the loader could refuse the shim. The load
 * address means nothing but makes the linker begin a segment, with no gap for the loader to protect.
 */
SECTIONS {
	.tables ALIGN(CONSTANT(MAXPAGESIZE)) (READONLY) : AT(ADDR(.tables) + CONSTANT(MAXPAGESIZE)) {
		HIDDEN(tables_start = .);
		*(SORT(.bss.large.[12])) *-heat.o(.bss.large) *(SORT(.bss.large.*))
		*(.bss.large)
		. = ALIGN(CONSTANT(MAXPAGESIZE));
		HIDDEN(tables_end = .);
	}
} INSERT AFTER .bss;
