/* SPDX-License-Identifier: GPL-2.0 */
/* The arguments. They never change once a session runs. */
#ifndef PERFNET_MINI_PARAMS_H
#define PERFNET_MINI_PARAMS_H

#include "mini/base/base.h"

/* A text is "" if it was not given, but a time is NULL. */
struct params {
	const char *dest, *listen, *once, *keyfile;
	const char *events, *freq, *callgraph, *record;
	const char *patience, *silence;

	struct perfnet_address dest_address;
	struct perfnet_address listen_address;	/* of listen= or once= */
};

extern struct params params;

/* These log why they fail. The key of once= goes to @onetime_key. */
bool params_parse(char **args);
bool params_load_key(u8 onetime_key[PERFNET_KEY_SIZE]);

#endif
