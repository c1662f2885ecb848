/* SPDX-License-Identifier: GPL-2.0 */
/* Files of proc, sysfs and tracefs, by the paths that the protocol uses. */
#ifndef PERFNET_MINI_FETCH_META_H
#define PERFNET_MINI_FETCH_META_H

#include "mini/base/base.h"

/* Finds or mounts tracefs. */
void meta_init(void);

/* See struct perfnet_os. */
int meta_list_folders(struct file *folder, struct perfnet_buffer *out);

#endif
