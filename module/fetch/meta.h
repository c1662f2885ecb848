/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Files under "proc/", "sys/" and "tracing/", through mounts of our own: they
 * work where the target has none, and no user can put a link in them.
 */
#ifndef PERFNET_FETCH_META_H
#define PERFNET_FETCH_META_H

#include "lib/request.h"

int perfnet_meta_init(void);
void perfnet_meta_exit(void);

/* For the module's own use, so not limited to what a host may ask for. */
int perfnet_meta_read_text(const char *path, char *text, size_t size);
int perfnet_meta_read_all(const char *path, struct perfnet_buffer *out);
int perfnet_meta_append(const char *path, const char *line);

int perfnet_meta_read(struct perfnet_request *req);
int perfnet_meta_list(struct perfnet_request *req);

#endif
