/* SPDX-License-Identifier: GPL-2.0 */
/* Files of proc, sysfs and tracefs, by the paths that the protocol uses. */
#ifndef PERFNET_MINI_FETCH_META_H
#define PERFNET_MINI_FETCH_META_H

#include "mini/base.h"

/* Logs why it fails. */
bool meta_init(void);
const u8 *meta_boot_id(void);

/* Returns a descriptor. */
int meta_open(const char *path, int flags);
int meta_number(const char *path, u32 *number);

/* Adds a sentence to an error that comes from not being root. */
int meta_explain(int err, struct perfnet_request *req);

int meta_read(struct perfnet_request *req);
int meta_list(struct perfnet_request *req);

#endif
