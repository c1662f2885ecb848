// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "ssh/pumps.h"
#include "ssh/scripts.h"
#include "ssh/shell.h"
#include "util/message.h"
#include "util/signals.h"

#define WAIT_MS		200
#define TIME_TO_EXIT	NS_PER_S

/*
 * ssh stays in our process group, to ask for passwords. But it must outlive a
 * Ctrl-C, after which the recording is finished and the target cleaned.
 */
static void prepare_child(void *unused G_GNUC_UNUSED)
{
	sigset_t interrupt;

	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGPIPE, SIG_DFL);

	/* dbclient sets a handler even then. */
	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	sigprocmask(SIG_BLOCK, &interrupt, NULL);
}

struct shell *shell_open(char **argv, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autoptr(GError) failure = NULL;
	g_autofree char *boot = NULL;
	g_auto(GStrv) words = NULL;
	struct shell *shell;

	/* With no stdin, the next descriptor would be taken for it. */
	if (fcntl(STDIN_FILENO, F_GETFD) < 0)
		open("/dev/null", O_RDONLY);

	shell = shell_new();
	boot = scripts_boot(shell->token);
	g_strv_builder_addv(builder, (const char **)argv);
	g_strv_builder_add(builder, boot);
	words = g_strv_builder_end(builder);
	if (!g_spawn_async_with_pipes(NULL, words, NULL,
				      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
				      prepare_child, NULL, &shell->pid, &shell->in_fd,
				      &shell->out.fd, &shell->err.fd, &failure)) {
		fail(error, ENOENT, "%s; install ssh, or name a client with --ssh",
		     failure->message);
		shell_put(shell);
		return NULL;
	}
	pumps_start(shell);
	return shell;
}

static void enqueue(struct shell *shell, const void *data, size_t len)
{
	g_async_queue_push(shell->outgoing, g_bytes_new(data, len));
	eventfd_write(shell->writer_bell, 1);
}

void shell_printf(struct shell *shell, const char *fmt, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, fmt);
	text = g_strdup_vprintf(fmt, args);
	va_end(args);
	enqueue(shell, text, strlen(text));
}

/* In one piece, so that no stdin comes between the two parts. */
void shell_send(struct shell *shell, const char *verb, const void *data, size_t len)
{
	g_autoptr(GString) message = g_string_new(NULL);

	g_string_printf(message, "%s %zu\n", verb, len);
	g_string_append_len(message, data, len);
	enqueue(shell, message->str, message->len);
}

void shell_send_eof(struct shell *shell)
{
	enqueue(shell, NULL, 0);
}

void shell_allow_stdin(struct shell *shell, bool allow)
{
	g_atomic_int_set(&shell->stdin_allowed, allow);
	eventfd_write(shell->writer_bell, 1);
}

void shell_pass_output(struct shell *shell, int out_fd)
{
	g_atomic_int_set(&shell->out.to, out_fd);
	g_atomic_int_set(&shell->err.to, out_fd < 0 ? -1 : STDERR_FILENO);
}

char *shell_take_text(struct shell *shell)
{
	char *text;

	g_mutex_lock(&shell->text_lock);
	text = g_strdup(shell->text->str);
	g_string_truncate(shell->text, 0);
	g_mutex_unlock(&shell->text_lock);
	return text;
}

char *shell_take_reason(struct shell *shell)
{
	g_autofree char *text = g_strchomp(shell_take_text(shell));
	const char *line = strrchr(text, '\n');

	if (line)
		message_debug("ssh printed:\n%s", g_strdelimit(text, "\r", ' '));
	if (g_str_has_suffix(text, "."))
		text[strlen(text) - 1] = '\0';
	return escape(line ? line + 1 : text);
}

static char **words_of(const char *line)
{
	g_autofree char *padded = g_strdup_printf("%s%*s", line, SHELL_WORDS, "");

	return g_strsplit(padded, " ", -1);
}

char **shell_next(struct shell *shell, u64 deadline)
{
	struct pollfd poller = { .fd = shell->news_bell, .events = POLLIN };
	int signals = signals_count();
	eventfd_t rings;

	while (!shell->ended) {
		g_autofree char *line = g_async_queue_try_pop(shell->lines);

		if (line) {
			shell->ended = !*line;
			shell->closed |= g_str_equal(line, "closed");
			return *line ? words_of(line) : NULL;
		}
		if (!ms_until(deadline) || signals_count() != signals)
			break;
		poll(&poller, 1, MIN(ms_until(deadline), WAIT_MS));
		eventfd_read(shell->news_bell, &rings);
	}
	return NULL;
}

bool shell_is_over(const struct shell *shell)
{
	return shell->closed || shell->ended;
}

int shell_news_fd(const struct shell *shell)
{
	return shell->news_bell;
}

bool shell_has_news(struct shell *shell)
{
	return g_async_queue_length(shell->lines) > 0;
}

static bool ends_soon(struct shell *shell)
{
	u64 deadline = now_ns() + TIME_TO_EXIT;

	while (!shell->ended && ms_until(deadline))
		g_strfreev(shell_next(shell, deadline));
	return shell->ended;
}

/* A daemon that the command left can keep ssh waiting. SIGHUP lets ssh restore the terminal. */
void shell_free(struct shell *shell)
{
	if (!shell)
		return;

	shell_send_eof(shell);
	if (!shell_is_over(shell) || !ends_soon(shell)) {
		kill(shell->pid, SIGHUP);
		if (!ends_soon(shell))
			kill(shell->pid, SIGKILL);
	}
	waitpid(shell->pid, NULL, 0);
	shell_put(shell);
}
