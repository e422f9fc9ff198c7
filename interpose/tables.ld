/*
 * Each process pays for every mapping, page and page table of the shim that it touches, and again
 * at each fork. So what the shortest one needs lies together: the constants and the C code, then
 * the first stubs; and the data, then the first rows of the tables.
 */
SECTIONS {
	.rodata : { *(.rodata .rodata.*) }
} INSERT BEFORE .init;

SECTIONS {
	.stubs : { *(.stubs.return) *(.stubs.entry) *(.stubs.hot) }
} INSERT AFTER .text;

/* With all of these in the file, the loader needs no mapping for .bss. */
SECTIONS {
	.variables : { *(.data .data.rel .data.rel.local) *(.bss) *(.sparse) }
} INSERT AFTER .data;

/*
 * The LARGE variables get a read-only segment of their own, which start() makes writable. As part
 * of .bss they would count against `ulimit -d`, and the loader could refuse the shim. The load
 * address means nothing but makes the linker begin a segment, with no gap for the loader to protect.
 */
SECTIONS {
	.tables ALIGN(CONSTANT(MAXPAGESIZE)) (READONLY) : AT(ADDR(.tables) + CONSTANT(MAXPAGESIZE)) {
		HIDDEN(tables_start = .);
		*(SORT(.bss.large.*))
		*(.bss.large)
		. = ALIGN(CONSTANT(MAXPAGESIZE));
		HIDDEN(tables_end = .);
	}
} INSERT AFTER .bss;
