/* SPDX-License-Identifier: GPL-2.0 */
/* A function on one of the kernel's tracepoints, which are not exported by name. */
#ifndef PERFNET_BASE_TRACEPOINT_H
#define PERFNET_BASE_TRACEPOINT_H

struct perfnet_tracepoint_probe {
	struct tracepoint *point;	/* NULL when not attached */
	void *function;
	void *data;
};

int perfnet_tracepoint_attach(struct perfnet_tracepoint_probe *probe, const char *name,
			      void *function, void *data);

/* When this returns, the function is not running. */
void perfnet_tracepoint_detach(struct perfnet_tracepoint_probe *probe);

#endif
