// SPDX-License-Identifier: GPL-2.0
/* Prints a line, and at once waits inside a splice, which holds the lock of its stdout's pipe. */
#include <fcntl.h>
#include <sys/socket.h>

#include "must.h"

int main(void)
{
	int pair[2];

	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair), "socketpair");
	announce("ready");
	must(splice(pair[0], NULL, 1, NULL, 1, 0) >= 0, "splice");
	return 0;
}
