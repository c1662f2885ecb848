// SPDX-License-Identifier: GPL-2.0
/* gzip from stdin to stdout, with zlib linked in so that its functions have names. */
#include <unistd.h>
#include <zlib.h>

#include "must.h"

int main(void)
{
	gzFile out = gzdopen(STDOUT_FILENO, "wb");
	char buffer[4096];
	ssize_t size;

	must(out, "gzdopen");
	while ((size = read(STDIN_FILENO, buffer, sizeof(buffer))) > 0)
		must(gzwrite(out, buffer, size) == size, "write");
	must(!size, "read");
	must(gzclose(out) == Z_OK, "close");
	return 0;
}
