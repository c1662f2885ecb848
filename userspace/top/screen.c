// SPDX-License-Identifier: GPL-2.0
/* After screen_open(), only the screen's thread calls ncurses, and gets ncurses' signals. */
#define NCURSES_NOMACROS
#include <curses.h>
#include <poll.h>
#include <signal.h>

#include "top/browser.h"
#include "top/screen.h"
#include "util/message.h"
#include "util/signals.h"
#include "util/thread.h"

#define TICK_MS		50
#define ESCAPE_MS	50
#define NOTICE_TIME	(10 * NS_PER_S)
#define MOST_MESSAGES	20

struct screen {
	SCREEN *terminal;
	GThread *thread;
	struct browser browser;

	GMutex lock;		/* covers the rest */
	GPtrArray *tables;	/* that the browser has not had yet */
	GQueue messages;	/* the latest, to be printed at the end */
	char *notice;
	u64 notice_time;
	bool has_news, is_closing;
};

static void mask_terminal_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigaddset(&set, SIGTSTP);
	pthread_sigmask(how, &set, NULL);
}

static void take_message(void *data, const char *text, bool is_status)
{
	struct screen *screen = data;

	g_mutex_lock(&screen->lock);
	g_free(screen->notice);
	screen->notice = g_strdelimit(g_strdup(text), "\n", ' ');
	screen->notice_time = now_ns();
	screen->has_news = true;
	if (!is_status)
		g_queue_push_tail(&screen->messages, g_strdup(text));
	if (screen->messages.length > MOST_MESSAGES)
		g_free(g_queue_pop_head(&screen->messages));
	g_mutex_unlock(&screen->lock);
}

/* A notice stays for as long as no table comes, as while the link is cut. */
static bool take_news(struct screen *screen, char **notice, bool *has_news)
{
	GPtrArray *tables = NULL;
	bool is_closing;

	g_mutex_lock(&screen->lock);
	if (!screen->browser.is_paused)
		tables = g_steal_pointer(&screen->tables);
	if (tables && now_ns() - screen->notice_time > NOTICE_TIME)
		g_clear_pointer(&screen->notice, g_free);
	*notice = g_strdup(screen->notice);
	*has_news = screen->has_news || tables;
	screen->has_news = false;
	is_closing = screen->is_closing;
	g_mutex_unlock(&screen->lock);

	if (tables)
		browser_set_tables(&screen->browser, tables);
	return !is_closing;
}

/* Returns false when the screen is to close. A signal such as SIGWINCH ends the wait too. */
static bool screen_step(struct screen *screen)
{
	struct pollfd keys = { STDIN_FILENO, POLLIN, 0 };
	bool is_woken = poll(&keys, 1, TICK_MS), has_news;
	g_autofree char *notice = NULL;
	int lines = LINES, columns = COLS;

	if (keys.revents & ~POLLIN || !browser_read_keys(&screen->browser)) {
		if (!signals_count())
			kill(getpid(), SIGINT);
		return false;
	}
	if (!take_news(screen, &notice, &has_news) || signals_count())
		return false;
	if (is_woken || has_news || lines != LINES || columns != COLS)
		browser_draw(&screen->browser, notice);
	return true;
}

static void *screen_run(void *data)
{
	struct screen *screen = data;
	char *text;

	mask_terminal_signals(SIG_UNBLOCK);
	while (screen_step(screen))
		;
	endwin();

	message_divert(NULL, NULL);
	while ((text = g_queue_pop_head(&screen->messages))) {
		fprintf(stderr, "perfnet: %s\n", text);
		g_free(text);
	}
	return NULL;
}

static SCREEN *open_terminal(void)
{
	SCREEN *terminal = newterm(NULL, stdout, stdin);

	if (terminal && !tigetstr("cup")) {
		endwin();
		delscreen(terminal);
		terminal = NULL;
	}
	if (!terminal) {
		message_info("the terminal in TERM cannot be drawn on, so top prints plain tables");
		return NULL;
	}
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_MS);
	return terminal;
}

struct screen *screen_open(const struct options *options)
{
	struct screen *screen;
	SCREEN *terminal;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return NULL;
	message_clear_status();
	terminal = open_terminal();
	if (!terminal)
		return NULL;

	screen = g_new0(struct screen, 1);
	screen->terminal = terminal;
	screen->has_news = true;
	g_mutex_init(&screen->lock);
	browser_init(&screen->browser, options);
	mask_terminal_signals(SIG_BLOCK);
	message_divert(take_message, screen);
	screen->thread = thread_try_start("screen", screen_run, screen, NULL);
	if (screen->thread)
		return screen;

	message_divert(NULL, NULL);
	endwin();
	screen_close(screen);
	return NULL;
}

void screen_show(struct screen *screen, GPtrArray *tables)
{
	GPtrArray *unseen;

	g_mutex_lock(&screen->lock);
	unseen = screen->tables;
	screen->tables = tables;
	g_mutex_unlock(&screen->lock);
	g_clear_pointer(&unseen, g_ptr_array_unref);
}

void screen_close(struct screen *screen)
{
	if (!screen)
		return;

	g_mutex_lock(&screen->lock);
	screen->is_closing = true;
	g_mutex_unlock(&screen->lock);
	g_clear_pointer(&screen->thread, g_thread_join);

	signal(SIGTSTP, SIG_DFL);
	mask_terminal_signals(SIG_UNBLOCK);
	delscreen(screen->terminal);
	browser_clear(&screen->browser);
	g_clear_pointer(&screen->tables, g_ptr_array_unref);
	g_mutex_clear(&screen->lock);
	g_free(screen->notice);
	g_free(screen);
}
