/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFNET_PARAMS_H
#define PERFNET_PARAMS_H

#include "lib/buffer.h"

extern bool perfnet_allow_exec;

/* patience_ms= and silence_ms=, in jiffies. They can change between two calls. */
unsigned long perfnet_patience(void);
unsigned long perfnet_silence(void);

/* Acts on what insmod was given, and afterwards on writes in sysfs. */
int perfnet_params_start(void);

/* Ends every link. Later writes are refused. */
void perfnet_params_stop(void);

void perfnet_params_put_options(struct perfnet_buffer *out);
void perfnet_params_show(struct perfnet_buffer *out);

#endif
