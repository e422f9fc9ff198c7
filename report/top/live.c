#include "report/top/live.h"

#include <curses.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <wctype.h>

#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/util.h"
#include "lib/profile/load/follow.h"
#include "report/page/format.h"
#include "report/page/names.h"
#include "report/sections/parts.h"
#include "report/sections/present.h"
#include "report/top/heading.h"
#include "report/top/screen.h"

#define KEYS "q quit  ? help  Enter open  Esc back  / filter  < > sort  p pause  s save"
#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE '\033'
#define DELETE 0x7f
#define TEXT_WIDTH_LEAST 20 /* a narrower screen cuts lines, and does not wrap them */
#define REST_FACTOR 9 /* times as long as a refresh took: so it uses a tenth of a CPU at most */

enum prompt {
	PROMPT_NONE,
	PROMPT_FILTER,
	PROMPT_SAVE,
	PROMPT_INPUT,
};

struct live {
	struct watch *watch;
	struct follower *follower;
	struct scene scene;
	struct pane tabs[PANE_TABS];
	enum pane_kind tab;
	VEC(struct pane) opened; /* from that, each from the one before */
	struct pane_view view;
	bool is_stale; /* the view is */
	size_t page_rows;

	bool paused, quits;
	bool is_final; /* the recorder has ended, and all that it wrote has been read */
	int64_t due_ns;
	enum prompt prompt;
	char typed[PATH_MAX];
	char *message; /* until the next key */
};

static struct pane *pane_of(struct live *live)
{
	return live->opened.n ? &live->opened.at[live->opened.n - 1] : &live->tabs[live->tab];
}

static size_t count_tabs(const struct live *live)
{
	return live->watch->options->attaches ? PANE_OUTPUT : PANE_TABS;
}

static size_t text_width(void)
{
	return MAX(screen_columns(), TEXT_WIDTH_LEAST);
}

static void freshen(struct live *live)
{
	if (!live->is_stale)
		return;
	pane_view_release(&live->view);
	pane_view_make(&live->view, pane_of(live), &live->scene, text_width());
	live->is_stale = false;
}

static char *figures_of(const struct scene *scene)
{
	const struct profile *profile = scene->profile;
	double on_cpu_ns = 0, calls = 0;

	if (!profile)
		return mem_string("");
	profile_each(component, &profile->components)
		on_cpu_ns += component->on_cpu_ns;
	profile_each(edge, &profile->edges)
		calls += edge->figures.count;

	double ns = recorded_ns(profile);
	CLEANUP(freep) char *threads = heading_threads(&scene->present);
	CLEANUP(freep) char *cpu = mem_format("%.0f%% CPU, ", 100 * on_cpu_ns / ns);
	CLEANUP(freep)
	char *rate = mem_format("%s calls/s, ", format_count(round(calls * NS_PER_S / ns)).text);

	return mem_format("Last %.1f s: %s%s%s", profile->wall_ns / NS_PER_S,
			  isnan(on_cpu_ns) ? "" : cpu, profile->attached ? "" : rate, threads);
}

static char *status_of(const struct live *live)
{
	const struct profile *profile = live->scene.profile;
	const struct run *run = profile ? profile->runs.at[0] : NULL;

	if (live->paused)
		return mem_string("paused");
	if (!run || !run->complete)
		return mem_string(live->is_final ? "the recorder has failed" : "");
	return run->end.ending == ENDING_LEFT_RUNNING ? mem_string("the recording has ended")
						      : ending_of(run);
}

/* Warnings are in the help, since they are long and never change. */
static void find_alerts(const struct live *live, line_texts *alerts, size_t *warnings)
{
	CLEANUP(page_release) struct page deadlocks = { 0 };
	CLEANUP(page_release) struct page notes = { 0 };

	page_deadlocks(&deadlocks, &live->scene.present);
	lines_add_page(alerts, &deadlocks, text_width());
	if (live->scene.profile)
		heading_warnings(&notes, live->scene.profile);
	*warnings = notes.sections.n;
}

static char *caption_of(const struct pane *pane, size_t warnings)
{
	CLEANUP(freep) char *subject = pane->subject ? symbol_in_sentence(pane->subject) : NULL;
	CLEANUP(freep)
	char *title = mem_format("%s of %s%s", pane_title(pane->kind),
				 pane->kind == PANE_STACK ? "thread " : "", subject ?: "");

	if (pane->filter)
		return mem_format("%s%sFilter: %s", subject ? title : "", subject ? ". " : "",
				  pane->filter);
	if (subject)
		return TAKE(title);
	return warnings && pane->kind != PANE_HELP
		       ? mem_format("%zu warning%s: press ?", warnings, plural((double)warnings))
		       : NULL;
}

static void draw(struct live *live)
{
	static const char *const prompts[] = { [PROMPT_FILTER] = "Filter: ",
					       [PROMPT_SAVE] = "Save to: ",
					       [PROMPT_INPUT] = "Input: " };
	const struct profile *profile = live->scene.profile;
	CLEANUP(lines_clear) line_texts alerts = { 0 };
	size_t warnings;

	freshen(live);
	find_alerts(live, &alerts, &warnings);

	CLEANUP(freep) char *command = profile ? command_of(profile) : mem_string("scaler-top");
	CLEANUP(freep) char *status = status_of(live);
	CLEANUP(freep) char *figures = figures_of(&live->scene);
	CLEANUP(freep) char *caption = caption_of(pane_of(live), warnings);
	CLEANUP(freep)
	char *question =
		live->prompt ? mem_format("%s%s", prompts[live->prompt], live->typed) : NULL;

	live->page_rows = screen_draw(&(struct picture){ command, status, figures, &alerts, live->tab, count_tabs(live), caption, pane_of(live), &live->view,
							 question ?: live->message ?: KEYS, live->prompt });
}

static int update(struct live *live, struct error *err)
{
	int64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct profile *profile;

	live->is_final = live->watch->ended;
	scene_set(&live->scene, NULL);

	int rc = follower_update(live->follower, &profile, err);

	scene_set(&live->scene, profile);
	live->is_stale = true;
	draw(live);

	/* At first the screen fills as soon as it can. */
	int64_t delay_ns = live->watch->options->delay_ns;

	if (!profile || profile->wall_ns < (double)MIN(delay_ns, NS_PER_S))
		delay_ns = MIN(delay_ns, 2 * INTERVAL_NS);
	live->due_ns = clock_ns(CLOCK_MONOTONIC) +
		       MAX(delay_ns, REST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns));
	return rc;
}

static void save(struct live *live)
{
	CLEANUP(freep) char *quoted = name_quoted(live->typed);
	struct error err;

	live->message = follower_save(live->follower, live->typed, &err) < 0
				? mem_format("Not saved: %s", err.message)
				: mem_format("Saved. Next: scaler-report -i %s", quoted);
}

static void type_to_command(struct live *live, char last)
{
	CLEANUP(freep) char *line = mem_format("%s%c", live->typed, last);

	if (!watch_type(live->watch, line))
		live->message = mem_string("The command takes no more input.");
}

static void to_top(struct pane *pane)
{
	pane->cursor = 0;
	free(TAKE(pane->chosen));
}

static void set_filter(struct live *live, const char *text)
{
	struct pane *pane = pane_of(live);

	free(pane->filter);
	pane->filter = *text ? mem_string(text) : NULL;
	to_top(pane);
	live->is_stale = true;
}

static void edit(char *text, size_t size, struct key key)
{
	size_t length = strlen(text);

	if (key.is_special ? key.code == KEY_BACKSPACE : key.code == DELETE || key.code == '\b') {
		size_t last = 0;

		for (size_t at = 0; at < length;
		     at += MAX(1, character_at(text + at, &(wchar_t){ 0 })))
			last = at;
		text[last] = '\0';
	} else if (!key.is_special && key.code == CONTROL('U')) {
		*text = '\0';
	} else if (!key.is_special && iswprint(key.code) && length + MB_LEN_MAX < size) {
		snprintf(text + length, size - length, "%lc", key.code);
	}
}

static bool is_enter(struct key key)
{
	return key.is_special ? key.code == KEY_ENTER : key.code == '\r' || key.code == '\n';
}

static void answer(struct live *live, struct key key)
{
	bool cancels = !key.is_special && key.code == ESCAPE;
	bool ends_input =
		live->prompt == PROMPT_INPUT && !key.is_special && key.code == CONTROL('D');

	edit(live->typed, sizeof(live->typed), key);
	if (live->prompt == PROMPT_FILTER)
		set_filter(live, cancels ? "" : live->typed);
	else if (live->prompt == PROMPT_SAVE && is_enter(key) && *live->typed)
		save(live);
	else if (live->prompt == PROMPT_INPUT && (is_enter(key) || ends_input))
		type_to_command(live, ends_input ? CONTROL('D') : '\n');
	if (cancels || ends_input || is_enter(key))
		live->prompt = PROMPT_NONE;
}

static void ask(struct live *live, enum prompt prompt, const char *text)
{
	live->prompt = prompt;
	snprintf(live->typed, sizeof(live->typed), "%s", text);
}

static void ask_where_to_save(struct live *live)
{
	struct stat status;

	ask(live, PROMPT_SAVE, DEFAULT_INPUT);
	for (unsigned number = 2; lstat(live->typed, &status) == 0; number++)
		snprintf(live->typed, sizeof(live->typed), "scaler-%u.data", number);
}

static void go_back(struct live *live)
{
	if (pane_of(live)->filter)
		set_filter(live, "");
	else if (live->opened.n)
		pane_release(&live->opened.at[--live->opened.n]);
	live->is_stale = true;
}

static void choose_tab(struct live *live, size_t tab)
{
	while (live->opened.n)
		pane_release(&live->opened.at[--live->opened.n]);
	live->tab = tab % count_tabs(live);
	live->is_stale = true;
}

static void open_pane(struct live *live, bool help)
{
	struct pane next = { .kind = PANE_HELP };

	if (help ? pane_of(live)->kind == PANE_HELP : !pane_open(pane_of(live), &live->view, &next))
		return;
	*vec_add(&live->opened) = next;
	live->is_stale = true;
}

static void move_by(struct live *live, long rows)
{
	struct pane *pane = pane_of(live);
	size_t count = live->view.table ? live->view.table->rows.n : live->view.lines.n;

	pane->cursor = MAX(0, MIN((long)pane->cursor + rows, (long)count - 1));
	pane->scrolled = true;
	pane_choose(pane, &live->view);
}

static void sort(struct live *live, int step)
{
	struct pane *pane = pane_of(live);

	if (step)
		pane_sort_next(pane, &live->view, step);
	else
		pane->reverse = !pane->reverse;
	to_top(pane);
	live->is_stale = true;
}

/* The letter that does what a special key does, or 0. */
static wint_t letter_of(struct key key)
{
	static const struct {
		wint_t code, letter;
	} alike[] = { { KEY_UP, 'k' },
		      { KEY_DOWN, 'j' },
		      { KEY_HOME, 'g' },
		      { KEY_END, 'G' },
		      { KEY_PPAGE, CONTROL('B') },
		      { KEY_NPAGE, CONTROL('F') },
		      { KEY_RIGHT, '\r' },
		      { KEY_ENTER, '\r' },
		      { KEY_LEFT, ESCAPE },
		      { KEY_BACKSPACE, ESCAPE },
		      { KEY_F(1), '?' } };

	for (size_t i = 0; key.is_special && i < ARRAY_SIZE(alike); i++)
		if (alike[i].code == key.code)
			return alike[i].letter;
	return key.is_special ? 0 : key.code;
}

static void obey_movement(struct live *live, wint_t letter)
{
	long page = (long)live->page_rows;

	if (letter == 'j' || letter == 'k')
		move_by(live, letter == 'j' ? 1 : -1);
	else if (letter == CONTROL('F') || letter == CONTROL('B'))
		move_by(live, letter == CONTROL('F') ? page : -page);
	else if (letter == 'G' || letter == 'g')
		move_by(live, letter == 'G' ? INT_MAX : -INT_MAX);
	else if (letter >= '1' && letter < '1' + count_tabs(live))
		choose_tab(live, letter - '1');
}

static void obey(struct live *live, wint_t letter)
{
	switch (letter) {
	case 'q':
		live->quits = true;
		break;
	case '\t':
		choose_tab(live, live->tab + 1);
		break;
	case '\r':
	case '\n':
	case '?':
	case 'h':
		open_pane(live, letter == '?' || letter == 'h');
		break;
	case ESCAPE:
		go_back(live);
		break;
	case '<':
	case '>':
	case 'r':
		sort(live, (letter == '>') - (letter == '<'));
		break;
	case '/':
		ask(live, PROMPT_FILTER, pane_of(live)->filter ?: "");
		break;
	case 'p':
	case ' ':
		live->paused = !live->paused;
		break;
	case 's':
		ask_where_to_save(live);
		break;
	case 'i':
		if (live->watch->options->attaches)
			break;
		choose_tab(live, PANE_OUTPUT);
		ask(live, PROMPT_INPUT, "");
		break;
	case CONTROL('L'):
		clearok(curscr, true);
		break;
	default:
		obey_movement(live, letter);
	}
}

/* Returns whether there was any. */
static bool take_keys(struct live *live)
{
	struct key key;
	bool any = false;

	for (; !live->quits && screen_key(&key); any = true) {
		if (key.is_special && key.code == KEY_RESIZE) {
			watch_resize(live->watch, screen_rows(), screen_columns());
			live->is_stale = true;
			continue;
		}
		free(TAKE(live->message));
		freshen(live);
		if (live->prompt)
			answer(live, key);
		else if (key.is_special && key.code == KEY_BTAB)
			choose_tab(live, live->tab + count_tabs(live) - 1);
		else
			obey(live, letter_of(key));
	}
	return any;
}

/* A recorder that ends without a recording has said why, and that is all there is to show. */
static int follow(struct live *live, struct error *err)
{
	struct watch *watch = live->watch;
	int rc = 0;

	while (rc == 0 && !live->quits && !watch->interrupt &&
	       (live->scene.profile || !live->is_final)) {
		bool follows = !live->is_final && (!live->paused || !live->scene.profile);
		int64_t wait_ns = live->due_ns - clock_ns(CLOCK_MONOTONIC);

		if (follows && (wait_ns <= 0 || watch->ended)) {
			rc = update(live, err);
			continue;
		}
		watch_poll(watch, screen_fd(), follows ? wait_ns : NS_PER_S);
		if (take_keys(live))
			draw(live);
	}
	return rc;
}

int live_run(struct watch *watch)
{
	struct live live = { watch,
			     follower_new(watch->scratch.recording, watch->options->window_ns),
			     .scene.transcript = &watch->transcript };
	struct error err;

	for (enum pane_kind tab = 0; tab < PANE_TABS; tab++)
		live.tabs[tab].kind = tab;
	watch_resize(watch, screen_rows(), screen_columns());

	int rc = follow(&live, &err);

	screen_close();
	choose_tab(&live, 0);
	for (enum pane_kind tab = 0; tab < PANE_TABS; tab++)
		pane_release(&live.tabs[tab]);
	vec_free(&live.opened);
	pane_view_release(&live.view);
	scene_set(&live.scene, NULL);
	follower_free(live.follower);
	free(live.message);
	if (rc < 0)
		return heading_fail(&err);
	return watch->ended ? watch_exit_status(watch->status) : EXIT_SUCCESS;
}
