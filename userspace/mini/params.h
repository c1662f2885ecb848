/* SPDX-License-Identifier: GPL-2.0 */
/* The arguments. They never change once a session runs. */
#ifndef PERFNET_MINI_PARAMS_H
#define PERFNET_MINI_PARAMS_H

#include "mini/link/address.h"
#include "lib/timeout.h"

/* A text is "", or its default, if it was not given. */
struct params {
	const char *dest, *listen, *once, *keyfile;
	const char *events, *freq, *callgraph, *record;
	const char *patience, *silence;

	unsigned int patience_ms, silence_ms;
	struct address dest_address;
	struct address listen_address;	/* of listen= or once= */
	bool keyed;
	u8 key[PERFNET_KEY_SIZE];
};

extern struct params params;

/* These log why they fail. */
bool params_parse(char **args);
bool params_load_key(void);

void params_put_options(struct perfnet_buffer *out);

#endif
