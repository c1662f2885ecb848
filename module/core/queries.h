/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that describe the machine, and change nothing. */
#ifndef PERFNET_CORE_QUERIES_H
#define PERFNET_CORE_QUERIES_H

#include "core/request.h"

int perfnet_serve_info(struct perfnet_request *req);
int perfnet_serve_status(struct perfnet_request *req);
int perfnet_serve_meta(struct perfnet_request *req);
int perfnet_serve_meta_list(struct perfnet_request *req);
int perfnet_serve_clock(struct perfnet_request *req);
int perfnet_serve_walk(struct perfnet_request *req);

/* Reads a file that holds one decimal number. @path is as for perfnet_os_meta_read(). */
int perfnet_meta_number(const char *path, u32 *number, struct perfnet_request *req);

#endif
