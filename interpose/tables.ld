/*
 * The LARGE variables get a read-only segment of their own, which start() makes writable. As part
 * of .bss they would count against `ulimit -d`, and the loader could refuse the shim.
 */
SECTIONS {
	.tables ALIGN(CONSTANT(MAXPAGESIZE)) + CONSTANT(MAXPAGESIZE) (READONLY) : {
		HIDDEN(tables_start = .);
		*(.bss.large)
		. = ALIGN(CONSTANT(MAXPAGESIZE));
		HIDDEN(tables_end = .);
	}
} INSERT AFTER .bss;
