/* SPDX-License-Identifier: GPL-2.0 */
/* The numbers of file systems. Before Linux 5.17, these four were private to their code. */
#ifndef PERFNET_COMPAT_MAGIC_H
#define PERFNET_COMPAT_MAGIC_H

#include <linux/magic.h>

#ifndef CEPH_SUPER_MAGIC
#define CEPH_SUPER_MAGIC	0x00c36400
#endif

#ifndef CIFS_SUPER_MAGIC
#define CIFS_SUPER_MAGIC	0xff534d42
#define SMB2_SUPER_MAGIC	0xfe534d42
#endif

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC	0x65735546
#endif

#endif
