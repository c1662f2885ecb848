/* SPDX-License-Identifier: GPL-2.0 */
/* The files that an ssh start can upload. @machine and @release are as uname prints them. */
#ifndef PERFNET_SSH_PAYLOAD_H
#define PERFNET_SSH_PAYLOAD_H

#include "util/io.h"

/* @path is a module, or a folder with one somewhere in it. */
GBytes *payload_module(const char *path, const char *machine, const char *release, GError **error);

/* With no @path, this takes the mini recorder that was built or installed with this program. */
GBytes *payload_mini(const char *path, const char *machine, GError **error);

#endif
