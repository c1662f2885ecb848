/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFNET_SSH_PASSWORD_H
#define PERFNET_SSH_PASSWORD_H

#include "ssh/shell.h"

/* Asks for the password on the terminal, and sends it to the target's sudo. */
bool password_relay(struct shell *shell, const char *login, bool again, GError **error);

#endif
