/* SPDX-License-Identifier: GPL-2.0 */
/* The core's sockets. */
#ifndef PERFNET_MINI_LINK_SOCKET_H
#define PERFNET_MINI_LINK_SOCKET_H

#include "core/os.h"

/* See struct perfnet_os. */
void socket_shutdown(struct perfnet_socket *sock);

#endif
