// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <termios.h>

#include "ssh/password.h"

/* getpass() is not used, since it turns Ctrl-C off. */
bool password_relay(struct shell *shell, const char *login, bool again, GError **error)
{
	auto_fd tty = open("/dev/tty", O_RDWR | O_CLOEXEC);
	struct termios old, silent;
	char line[1024];
	ssize_t len;
	bool whole;

	if (tty < 0 || tcgetattr(tty, &old))
		return fail(error, ENOTTY,
			    "sudo wants a password for %s; run on a terminal, or log in as root",
			    login);

	silent = old;
	silent.c_lflag = (old.c_lflag & ~ECHO) | ICANON;
	tcsetattr(tty, TCSAFLUSH, &silent);
	dprintf(tty, "%s[sudo] password for %s: ", again ? "Sorry, try again.\n" : "", login);
	len = read(tty, line, sizeof(line));
	tcsetattr(tty, TCSAFLUSH, &old);
	dprintf(tty, "\n");

	whole = len > 0 && line[len - 1] == '\n';
	if (whole)
		shell_send(shell, "root", line, len);
	explicit_bzero(line, sizeof(line));
	return whole || fail(error, ECANCELED, "no password was given for sudo");
}
