/* The user's terminal. It is put back as it was on closing, on suspension, and on a crash. */
#pragma once

#include <wchar.h>

#include "report/top/panes.h"

struct error;

/* All that is on the screen. Texts may hold any bytes. */
struct picture {
	const char *command, *status; /* the first line, left and right */
	const char *figures;
	const line_texts *alerts;
	enum pane_kind tab;
	size_t tabs;
	const char *caption; /* of a pane that was opened, or its filter; may be NULL */
	struct pane *pane;   /* is scrolled to keep its cursor in sight */
	const struct pane_view *view;
	const char *last_line;
	bool is_typing; /* at the end of that */
};

/* A character, or with `is_special` one of curses' KEY_ codes. */
struct key {
	wint_t code;
	bool is_special;
};

/* Fails unless there is a terminal that can address its cursor. Draws nothing yet. */
int screen_open(struct error *err);
void screen_close(void);

/* Readable when screen_key may have something. */
int screen_fd(void);
bool screen_key(struct key *key);

int screen_rows(void);
int screen_columns(void);

/* Returns how many of the pane's rows are in sight. */
size_t screen_draw(const struct picture *picture);
