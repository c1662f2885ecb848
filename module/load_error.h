/* SPDX-License-Identifier: GPL-2.0 */
/* The errno with which a load fails. */
#ifndef PERFNET_LOAD_ERROR_H
#define PERFNET_LOAD_ERROR_H

#include <linux/errno.h>

/*
 * The programs that load modules give many errors a meaning of their own. ENOENT is an unknown
 * symbol to them, ESRCH a wrong version, and EEXIST a success. So only those that they print
 * plainly are passed on, and any other becomes @instead. The log has the real one.
 */
static inline int perfnet_load_error(int err, int instead)
{
	switch (err) {
	case 0:
	case -EACCES:
	case -EADDRINUSE:
	case -EADDRNOTAVAIL:
	case -EAFNOSUPPORT:
	case -EINTR:
	case -EINVAL:
	case -ENOMEM:
	case -EOPNOTSUPP:
		return err;
	}
	return instead;
}

#endif
