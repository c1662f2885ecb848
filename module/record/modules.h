/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's modules and their symbols, also of those unloaded during a recording. */
#ifndef PERFNET_RECORD_MODULES_H
#define PERFNET_RECORD_MODULES_H

#include <linux/types.h>

int perfnet_modules_init(void);
void perfnet_modules_exit(void);

/* Between these, a module that is unloaded is remembered. */
void perfnet_modules_get(void);
void perfnet_modules_put(void);

/* Never 0, and changes when a module comes or goes. */
u64 perfnet_modules_epoch(void);

#endif
