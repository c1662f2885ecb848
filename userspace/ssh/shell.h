/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ssh process, and through it a shell on the target. Threads move its
 * bytes, so that neither a recording nor the command waits for the other.
 */
#ifndef PERFNET_SSH_SHELL_H
#define PERFNET_SSH_SHELL_H

#include "util/io.h"

struct shell;

/* @argv is ssh's command line without the remote command. */
struct shell *shell_open(char **argv, GError **error);

/* Ends ssh if it still runs. */
void shell_free(struct shell *shell);

/* These queue bytes and never wait. shell_send() puts the line "@verb @len" ahead of them. */
void shell_printf(struct shell *shell, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
void shell_send(struct shell *shell, const char *verb, const void *data, size_t len);
void shell_send_eof(struct shell *shell);

/* Sets whether one more piece of our stdin, or its end, may be sent. */
void shell_allow_stdin(struct shell *shell, bool allow);

/* Passes the shell's stdout to @out_fd and its stderr to ours; or with -1, neither. */
void shell_pass_output(struct shell *shell, int out_fd);

/* Returns how often passing output on has failed with EPIPE since the last call. */
int shell_take_unread(struct shell *shell);

/* Returns the last 4 KiB of ssh's stderr that was not passed on, and forgets it. */
char *shell_take_text(struct shell *shell);

/* Does the same, but returns only the last line, escaped and without a full stop. */
char *shell_take_reason(struct shell *shell);

/*
 * Returns the scripts' next control line as escaped words, at least SHELL_WORDS of them. Returns
 * NULL at @deadline, at a new signal, or once ssh has ended.
 */
#define SHELL_WORDS	5
char **shell_next(struct shell *shell, u64 deadline);

/* Whether shell_next() has read "closed" from the scripts, or the end of ssh. */
bool shell_has_ended(const struct shell *shell);

/* Returns an eventfd that is raised for each control line. */
int shell_lines_fd(const struct shell *shell);
bool shell_has_lines(struct shell *shell);

#endif
