// SPDX-License-Identifier: GPL-2.0
/*
 * Three threads move ssh's stdin, stdout and stderr. They exchange data with the main thread
 * through two queues: ->outgoing has bytes for the target, and ->lines has the scripts' control
 * lines. An eventfd wakes the reader of each.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "link/key.h"
#include "ssh/demux.h"
#include "ssh/scripts.h"
#include "ssh/shell.h"
#include "util/message.h"
#include "util/signals.h"
#include "util/thread.h"

#define WAIT_MS		200
#define TIME_TO_EXIT	NS_PER_S

/* user.sh holds one piece of stdin in memory, so a command that does not read cannot block it. */
#define STDIN_PIECE	(256 << 10)
#define MAX_TEXT	4096
#define MAX_LINES	256

/* ssh's stdout or stderr. */
struct ssh_output {
	struct demux demux;
	struct shell *shell;
	int fd;
	int to;			/* atomic; -1 while no command runs */
};

/* This is reference-counted, since a thread blocked on our stdin or stdout cannot be joined. */
struct shell {
	char *token;
	GPid pid;
	bool closed, ended;	/* only the main thread uses these */

	int in_fd;
	int writer_wake;
	GAsyncQueue *outgoing;	/* of GBytes; an empty one is the end */
	int stdin_allowed;	/* atomic */

	struct ssh_output out, err;
	int unread;		/* atomic */
	GThread *err_reader;
	int exit_wake, lines_wake;
	GAsyncQueue *lines;	/* an empty one says that ssh has ended */

	GMutex text_lock;
	GString *text;
};

static void shell_clear(void *data)
{
	struct shell *shell = data;
	const int fds[] = {
		shell->out.fd, shell->err.fd, shell->writer_wake, shell->exit_wake,
		shell->lines_wake,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
		close_fd(&fds[i]);
	g_async_queue_unref(shell->outgoing);
	g_async_queue_unref(shell->lines);
	g_byte_array_unref(shell->out.demux.pending);
	g_byte_array_unref(shell->err.demux.pending);
	g_string_free(shell->text, true);
	g_free(shell->token);
}

static void shell_put(struct shell *shell)
{
	g_atomic_rc_box_release_full(shell, shell_clear);
}

static void queue_line(struct shell *shell, const char *line)
{
	g_async_queue_push(shell->lines, escape(line));
	eventfd_write(shell->lines_wake, 1);
}

static void on_line(struct demux *demux, const char *text)
{
	struct shell *shell = ((struct ssh_output *)demux)->shell;

	if (*text && g_async_queue_length(shell->lines) < MAX_LINES)
		queue_line(shell, text);
}

/* What the login prints on stdout is dropped, since our stdout may carry a recording. */
static void on_output(struct demux *demux, const u8 *data, size_t len)
{
	struct ssh_output *output = (struct ssh_output *)demux;
	struct shell *shell = output->shell;
	int to = g_atomic_int_get(&output->to);

	if (to >= 0) {
		/* This takes no lock. At worst, a status line is left on the terminal. */
		message_clear_status();
		if (!write_all(to, data, len) && errno == EPIPE)
			g_atomic_int_inc(&shell->unread);
	} else if (output == &shell->err) {
		g_mutex_lock(&shell->text_lock);
		g_string_append_len(shell->text, (const char *)data, len);
		if (shell->text->len > MAX_TEXT)
			g_string_erase(shell->text, 0, shell->text->len - MAX_TEXT);
		g_mutex_unlock(&shell->text_lock);
	}
}

/* ssh's shared connection can keep stderr open after ssh exits, so ->exit_wake ends this too. */
static void *read_output(void *data)
{
	struct ssh_output *output = data;
	struct pollfd pollers[] = {
		{ .fd = output->fd, .events = POLLIN },
		{ .fd = output->shell->exit_wake, .events = POLLIN },
	};
	u8 buffer[1 << 16];
	ssize_t got;

	while (poll(pollers, G_N_ELEMENTS(pollers), -1) > 0 && pollers[0].revents &&
	       (got = read(output->fd, buffer, sizeof(buffer))) > 0)
		demux_feed(&output->demux, buffer, got);
	return NULL;
}

/* ssh is not reaped here, so that its pid stays ours to signal. */
static void *stdout_thread(void *data)
{
	struct shell *shell = data;
	siginfo_t info;

	read_output(&shell->out);
	waitid(P_PID, shell->pid, &info, WEXITED | WNOWAIT);
	eventfd_write(shell->exit_wake, 1);
	g_thread_join(shell->err_reader);
	queue_line(shell, "");
	shell_put(shell);
	return NULL;
}

/* In a background job, this thread's read of the terminal gives EIO, which counts as the end. */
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
		{ .fd = shell->writer_wake, .events = POLLIN },
		{ .fd = allowed ? STDIN_FILENO : -1, .events = POLLIN },
	};
	eventfd_t count;

	poll(pollers, G_N_ELEMENTS(pollers), -1);
	if (pollers[0].revents)
		eventfd_read(shell->writer_wake, &count);
	else if (g_atomic_int_compare_and_exchange(&shell->stdin_allowed, true, false))
		forward_stdin(shell);
}

static void *stdin_thread(void *data)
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

static void output_init(struct ssh_output *output, struct shell *shell)
{
	*output = (struct ssh_output) {
		{ shell->token, g_byte_array_new(), on_output, on_line }, shell, -1, -1,
	};
}

static struct shell *shell_new(void)
{
	struct shell *shell = g_atomic_rc_box_new0(struct shell);
	u32 token[2];

	random_bytes(token, sizeof(token));
	shell->token = g_strdup_printf("%08x%08x", token[0], token[1]);
	shell->outgoing = g_async_queue_new_full((GDestroyNotify)g_bytes_unref);
	shell->lines = g_async_queue_new_full(g_free);
	shell->text = g_string_new(NULL);
	shell->writer_wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	shell->exit_wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	shell->lines_wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	output_init(&shell->out, shell);
	output_init(&shell->err, shell);
	return shell;
}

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

	/* dbclient sets a handler even for an ignored SIGINT, so the signal is blocked too. */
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

	/* If stdin were closed, the next descriptor to be opened would be taken for it. */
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
	shell->err_reader = thread_start("ssh stderr", read_output, &shell->err);
	g_thread_unref(thread_start("ssh stdout", stdout_thread, g_atomic_rc_box_acquire(shell)));
	g_thread_unref(thread_start("ssh stdin", stdin_thread, g_atomic_rc_box_acquire(shell)));
	return shell;
}

static void queue_bytes(struct shell *shell, const void *data, size_t len)
{
	g_async_queue_push(shell->outgoing, g_bytes_new(data, len));
	eventfd_write(shell->writer_wake, 1);
}

void shell_printf(struct shell *shell, const char *fmt, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, fmt);
	text = g_strdup_vprintf(fmt, args);
	va_end(args);
	queue_bytes(shell, text, strlen(text));
}

/* The header and the data are queued as one, so that none of our stdin comes between them. */
void shell_send(struct shell *shell, const char *verb, const void *data, size_t len)
{
	g_autoptr(GString) message = g_string_new(NULL);

	g_string_printf(message, "%s %zu\n", verb, len);
	g_string_append_len(message, data, len);
	queue_bytes(shell, message->str, message->len);
}

void shell_send_eof(struct shell *shell)
{
	queue_bytes(shell, NULL, 0);
}

void shell_allow_stdin(struct shell *shell, bool allow)
{
	g_atomic_int_set(&shell->stdin_allowed, allow);
	eventfd_write(shell->writer_wake, 1);
}

void shell_pass_output(struct shell *shell, int out_fd)
{
	g_atomic_int_set(&shell->unread, 0);
	g_atomic_int_set(&shell->out.to, out_fd);
	g_atomic_int_set(&shell->err.to, out_fd < 0 ? -1 : STDERR_FILENO);
}

int shell_take_unread(struct shell *shell)
{
	int count = g_atomic_int_get(&shell->unread);

	g_atomic_int_add(&shell->unread, -count);
	return count;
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

static char **split_words(const char *line)
{
	g_autofree char *padded = g_strdup_printf("%s%*s", line, SHELL_WORDS, "");

	return g_strsplit(padded, " ", -1);
}

char **shell_next(struct shell *shell, u64 deadline)
{
	struct pollfd poller = { .fd = shell->lines_wake, .events = POLLIN };
	int signals = signals_count();
	eventfd_t count;

	while (!shell->ended) {
		g_autofree char *line = g_async_queue_try_pop(shell->lines);

		if (line) {
			shell->ended = !*line;
			shell->closed |= g_str_equal(line, "closed");
			return *line ? split_words(line) : NULL;
		}
		if (!ms_until(deadline) || signals_count() != signals)
			break;
		poll(&poller, 1, MIN(ms_until(deadline), WAIT_MS));
		eventfd_read(shell->lines_wake, &count);
	}
	return NULL;
}

bool shell_has_ended(const struct shell *shell)
{
	return shell->closed || shell->ended;
}

int shell_lines_fd(const struct shell *shell)
{
	return shell->lines_wake;
}

bool shell_has_lines(struct shell *shell)
{
	return g_async_queue_length(shell->lines) > 0;
}

static bool wait_for_exit(struct shell *shell)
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
	if (!shell_has_ended(shell) || !wait_for_exit(shell)) {
		kill(shell->pid, SIGHUP);
		if (!wait_for_exit(shell))
			kill(shell->pid, SIGKILL);
	}
	waitpid(shell->pid, NULL, 0);
	shell_put(shell);
}
