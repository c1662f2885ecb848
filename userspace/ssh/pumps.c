// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "link/key.h"
#include "ssh/pumps.h"
#include "util/message.h"
#include "util/thread.h"

/* user.sh holds one piece in memory, which is what keeps it from blocking. */
#define STDIN_PIECE	(256 << 10)
#define MOST_TEXT	4096
#define MOST_LINES	256

static void clear(void *data)
{
	struct shell *shell = data;
	const int fds[] = {
		shell->out.fd, shell->err.fd, shell->writer_bell, shell->exit_bell,
		shell->news_bell,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
		close_fd(&fds[i]);
	g_async_queue_unref(shell->outgoing);
	g_async_queue_unref(shell->lines);
	g_byte_array_unref(shell->out.marks.pending);
	g_byte_array_unref(shell->err.marks.pending);
	g_string_free(shell->text, true);
	g_free(shell->token);
}

void shell_put(struct shell *shell)
{
	g_atomic_rc_box_release_full(shell, clear);
}

static void post(struct shell *shell, const char *line)
{
	g_async_queue_push(shell->lines, escape(line));
	eventfd_write(shell->news_bell, 1);
}

static void on_line(struct marks *marks, const char *text)
{
	struct shell *shell = ((struct outlet *)marks)->shell;

	if (*text && g_async_queue_length(shell->lines) < MOST_LINES)
		post(shell, text);
}

/* What a login prints on stdout is dropped, since ours may hold a recording. */
static void on_output(struct marks *marks, const u8 *data, size_t len)
{
	struct outlet *outlet = (struct outlet *)marks;
	struct shell *shell = outlet->shell;
	int to = g_atomic_int_get(&outlet->to);

	if (to >= 0) {
		/* Unlocked: at worst, a status line is left on the terminal. */
		message_clear_status();
		write_all(to, data, len);
	} else if (outlet == &shell->err) {
		g_mutex_lock(&shell->text_lock);
		g_string_append_len(shell->text, (const char *)data, len);
		if (shell->text->len > MOST_TEXT)
			g_string_erase(shell->text, 0, shell->text->len - MOST_TEXT);
		g_mutex_unlock(&shell->text_lock);
	}
}

/* A connection that ssh keeps for later logins can hold stderr open, hence the bell. */
static void *read_outlet(void *data)
{
	struct outlet *outlet = data;
	struct pollfd pollers[] = {
		{ .fd = outlet->fd, .events = POLLIN },
		{ .fd = outlet->shell->exit_bell, .events = POLLIN },
	};
	u8 buffer[1 << 16];
	ssize_t got;

	while (poll(pollers, G_N_ELEMENTS(pollers), -1) > 0 && pollers[0].revents &&
	       (got = read(outlet->fd, buffer, sizeof(buffer))) > 0)
		marks_scan(&outlet->marks, buffer, got);
	return NULL;
}

/* The process is left to be reaped, so that its pid stays ours to signal. */
static void *read_to_the_end(void *data)
{
	struct shell *shell = data;
	siginfo_t info;

	read_outlet(&shell->out);
	waitid(P_PID, shell->pid, &info, WEXITED | WNOWAIT);
	eventfd_write(shell->exit_bell, 1);
	g_thread_join(shell->err_reader);
	post(shell, "");
	shell_put(shell);
	return NULL;
}

/* In the background of a terminal this thread gets EIO, which counts as the end. */
static void forward_stdin(struct shell *shell)
{
	g_autofree u8 *piece = g_malloc(STDIN_PIECE);
	ssize_t got = read(STDIN_FILENO, piece, STDIN_PIECE);
	char header[32] = "eof\n";

	if (got < 0 && errno == EAGAIN) {
		g_atomic_int_set(&shell->stdin_allowed, true);
		return;
	}
	if (got > 0)
		snprintf(header, sizeof(header), "data %zd\n", got);
	write_all(shell->in_fd, header, strlen(header));
	write_all(shell->in_fd, piece, MAX(got, 0));
}

static void wait_for_input(struct shell *shell)
{
	bool allowed = g_atomic_int_get(&shell->stdin_allowed);
	struct pollfd pollers[] = {
		{ .fd = shell->writer_bell, .events = POLLIN },
		{ .fd = allowed ? STDIN_FILENO : -1, .events = POLLIN },
	};
	eventfd_t rings;

	poll(pollers, G_N_ELEMENTS(pollers), -1);
	if (pollers[0].revents)
		eventfd_read(shell->writer_bell, &rings);
	else if (g_atomic_int_compare_and_exchange(&shell->stdin_allowed, true, false))
		forward_stdin(shell);
}

static void *write_to_the_end(void *data)
{
	struct shell *shell = data;

	for (;;) {
		g_autoptr(GBytes) bytes = g_async_queue_try_pop(shell->outgoing);

		if (!bytes)
			wait_for_input(shell);
		else if (g_bytes_get_size(bytes))
			write_all(shell->in_fd, g_bytes_get_data(bytes, NULL),
				  g_bytes_get_size(bytes));
		else
			break;
	}
	close(shell->in_fd);
	shell_put(shell);
	return NULL;
}

void pumps_start(struct shell *shell)
{
	shell->err_reader = thread_start("ssh stderr", read_outlet, &shell->err);
	g_thread_unref(thread_start("ssh stdout", read_to_the_end, g_atomic_rc_box_acquire(shell)));
	g_thread_unref(thread_start("ssh stdin", write_to_the_end, g_atomic_rc_box_acquire(shell)));
}

static void outlet_init(struct outlet *outlet, struct shell *shell)
{
	*outlet = (struct outlet) {
		{ shell->token, g_byte_array_new(), on_output, on_line }, shell, -1, -1,
	};
}

struct shell *shell_new(void)
{
	struct shell *shell = g_atomic_rc_box_new0(struct shell);
	u32 token[2];

	random_bytes(token, sizeof(token));
	shell->token = g_strdup_printf("%08x%08x", token[0], token[1]);
	shell->outgoing = g_async_queue_new_full((GDestroyNotify)g_bytes_unref);
	shell->lines = g_async_queue_new_full(g_free);
	shell->text = g_string_new(NULL);
	shell->writer_bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	shell->exit_bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	shell->news_bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	outlet_init(&shell->out, shell);
	outlet_init(&shell->err, shell);
	return shell;
}
