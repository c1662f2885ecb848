/* SPDX-License-Identifier: GPL-2.0 */
/* The names of the kernel's generated code. */
#ifndef PERFNET_MINI_FETCH_KSYMBOL_H
#define PERFNET_MINI_FETCH_KSYMBOL_H

#include "mini/base.h"

int ksymbol_look_up(const struct keep_up *keep_up, struct perfnet_request *req);

#endif
