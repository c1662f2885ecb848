// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: reflect ADDRESS PORT
 * For each number that comes by UDP, calls lseek with it as the offset, then
 * sends it back. So the host can time an event by its own clock alone.
 */
#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

#include "must.h"

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (argc != 3 || !inet_aton(argv[1], &address.sin_addr))
		errx(2, "usage: reflect ADDRESS PORT");
	address.sin_port = htons(atoi(argv[2]));
	must(fd >= 0 && !bind(fd, (void *)&address, sizeof(address)), "bind");
	announce("ready");

	for (;;) {
		socklen_t size = sizeof(address);
		char text[32] = "";
		ssize_t len = recvfrom(fd, text, sizeof(text) - 1, 0, (void *)&address, &size);

		must(len > 0, "recvfrom");
		lseek(-1, atol(text), SEEK_SET);
		must(sendto(fd, text, len, 0, (void *)&address, size) == len, "sendto");
	}
}
