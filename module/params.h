/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters. */
#ifndef PERFNET_PARAMS_H
#define PERFNET_PARAMS_H

#include "lib/buffer.h"

/* Acts on what insmod was given, and afterwards on writes in sysfs. */
int perfnet_params_start(void);

/* Ends every link. Later writes are refused. */
void perfnet_params_stop(void);

void perfnet_params_show(struct perfnet_buffer *out);

#endif
