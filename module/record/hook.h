/* SPDX-License-Identifier: GPL-2.0 */
/* A function on one of the kernel's tracepoints, which are not exported by name. */
#ifndef PERFNET_RECORD_HOOK_H
#define PERFNET_RECORD_HOOK_H

struct perfnet_hook {
	struct tracepoint *point;	/* NULL when not attached */
	void *function;
	void *data;
};

int perfnet_hook_attach(struct perfnet_hook *hook, const char *name, void *function, void *data);

/* When this returns, the function is not running. */
void perfnet_hook_detach(struct perfnet_hook *hook);

#endif
