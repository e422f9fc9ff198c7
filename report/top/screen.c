#define NCURSES_WIDECHAR 1

#include "report/top/screen.h"

#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/util.h"
#include "report/page/names.h"
#include "report/render/render.h"

#define ESCAPE_MS 50 /* for the rest of a key's sequence */
#define ALERT_LINES_MAX 3
#define ALERT_PAIR 1

static FILE *terminal;
static SCREEN *screen;

static void on_crash(int number)
{
	endwin(); /* NOLINT(bugprone-signal-handler,cert-sig30-c): there is nothing left to lose */
	raise(number);
}

static void catch_crashes(void)
{
	static const int numbers[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i],
			  &(struct sigaction){ .sa_handler = on_crash, .sa_flags = SA_RESETHAND },
			  NULL);
}

/* Standard input and output may be the command's. */
int screen_open(struct error *err)
{
	terminal = fopen("/dev/tty", "r+e");
	if (!terminal)
		return error_set(err, -ENOTTY,
				 "there is no terminal to draw on; --dump prints once, and "
				 "scaler-record records");
	screen = newterm(NULL, terminal, terminal);
	if (!screen || !tigetstr("cup")) {
		screen_close();
		return error_set(err, -ENOTTY, "cannot draw on a terminal of type '%s'; set TERM",
				 getenv("TERM") ?: "");
	}
	catch_crashes();
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_MS);
	if (has_colors() && !*(getenv("NO_COLOR") ?: "") && start_color() == OK &&
	    use_default_colors() == OK)
		init_pair(ALERT_PAIR, COLOR_RED, -1);
	return 0;
}

void screen_close(void)
{
	if (screen) {
		endwin();
		delscreen(TAKE(screen));
	}
	if (terminal)
		fclose(TAKE(terminal));
}

int screen_fd(void)
{
	return fileno(terminal);
}

bool screen_key(struct key *key)
{
	int rc = get_wch(&key->code);

	key->is_special = rc == KEY_CODE_YES;
	return rc != ERR;
}

int screen_rows(void)
{
	return LINES;
}

int screen_columns(void)
{
	return COLS;
}

/* From the cursor on, as much as the line has room for. Returns false if it is full. */
static bool put(const char *printable, attr_t style)
{
	size_t room = (size_t)(COLS - getcurx(stdscr)), width = name_width(printable);

	attrset(style);
	addnstr(printable, (int)name_fitting(printable, room));
	attrset(A_NORMAL);
	return width < room;
}

/* The last line is kept for the keys. */
static bool go_to(int row)
{
	return row < LINES - 1 && move(row, 0) == OK;
}

static void put_bar(int row, const char *printable, attr_t style)
{
	if (!go_to(row))
		return;
	put(printable, A_NORMAL);
	mvchgat(row, 0, -1, style, 0, NULL);
}

/* The left text gives way to the right, which is ours. */
static void put_pair(int row, const char *left, attr_t style, const char *right, attr_t right_style)
{
	size_t width = (size_t)COLS,
	       kept = *right && strlen(right) < width / 2 ? strlen(right) + 1 : 0;
	CLEANUP(freep) char *printable = name_printable(left);
	CLEANUP(freep) char *fitted = name_shortened(printable, width - kept);

	if (!go_to(row))
		return;
	put(fitted, style);
	if (kept && move(row, (int)(width - kept + 1)) == OK)
		put(right, right_style);
}

static void put_tabs(int row, const struct picture *picture)
{
	bool has_room = go_to(row);

	for (enum pane_kind tab = 0; tab < picture->tabs && has_room; tab++) {
		CLEANUP(freep) char *label = mem_format(" %d %s ", tab + 1, pane_title(tab));

		has_room = put(label, tab == picture->tab ? A_REVERSE : A_NORMAL);
	}
}

static void scroll_to_cursor(struct pane *pane, size_t count, size_t room)
{
	pane->cursor = MIN(pane->cursor, count - 1);
	pane->first = MIN(MIN(pane->first, pane->cursor), count - MIN(count, room));
	if (pane->cursor >= pane->first + room)
		pane->first = pane->cursor + 1 - room;
}

static void put_table(int row, size_t room, const struct picture *picture)
{
	struct pane *pane = picture->pane;
	struct table part = *picture->view->table;
	CLEANUP(freep) char *text = NULL;
	size_t size, line = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	scroll_to_cursor(pane, part.rows.n, room);
	part.rows.at += pane->first;
	part.rows.n = MIN(room, part.rows.n - pane->first);
	render_table(&part, part.rows.n, &(struct text_style){ .width = (size_t)COLS }, out);
	fclose(out);
	for (char *rest = text, *at; (at = strsep(&rest, "\n")) && rest; line++)
		put_bar(row++, at,
			!line                                    ? A_BOLD
			: pane->first + line - 1 == pane->cursor ? A_REVERSE
								 : A_NORMAL);
}

/* Text has no cursor of its own: it stands for the first line in sight. */
static void put_lines(int row, size_t room, const struct picture *picture)
{
	struct pane *pane = picture->pane;
	const line_texts *lines = &picture->view->lines;
	size_t last = lines->n - MIN(lines->n, room);

	pane->scrolled &= pane->cursor < last;
	pane->cursor =
		pane->kind == PANE_OUTPUT && !pane->scrolled ? last : MIN(pane->cursor, last);
	for (size_t i = pane->cursor; i < lines->n && go_to(row++); i++)
		put(lines->at[i], A_NORMAL);
}

/* What is being typed is kept in sight. */
static void put_last_line(const struct picture *picture)
{
	CLEANUP(freep) char *printable = name_printable(picture->last_line);
	const char *text = printable;

	while (picture->is_typing && *text && name_width(text) >= (size_t)COLS)
		text += MAX(1, character_at(text, &(wchar_t){ 0 }));
	move(LINES - 1, 0);
	put(text, picture->is_typing ? A_NORMAL : A_DIM);
	curs_set(picture->is_typing);
}

size_t screen_draw(const struct picture *picture)
{
	const char *sorted = pane_sort_title(picture->pane, picture->view);
	CLEANUP(freep)
	char *order =
		sorted ? mem_format("by %s%s", sorted, picture->pane->reverse ? ", reversed" : "")
		       : mem_string("");
	int row = 0;

	erase();
	put_pair(row++, picture->command, A_BOLD, picture->status, A_REVERSE);
	put_pair(row++, picture->figures, A_NORMAL, "", A_NORMAL);
	for (size_t i = 0; i < MIN(picture->alerts->n, ALERT_LINES_MAX) && go_to(row); i++, row++)
		put(picture->alerts->at[i], A_BOLD | COLOR_PAIR(ALERT_PAIR));
	put_tabs(row++, picture);
	put_pair(row++, picture->caption ?: "", A_NORMAL, order, A_DIM);

	size_t room = (size_t)MAX(1, LINES - 1 - row - !!picture->view->table);

	(picture->view->table ? put_table : put_lines)(row, room, picture);
	put_last_line(picture);
	refresh();
	return room;
}
