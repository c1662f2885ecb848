/* SPDX-License-Identifier: GPL-2.0 */
/* The shell scripts that run on the target, as text to send. The caller frees each. */
#ifndef PERFNET_SSH_SCRIPTS_H
#define PERFNET_SSH_SCRIPTS_H

/* Returns ssh's remote command, which says "hello", reads a script as one line and runs it. */
char *scripts_boot(const char *token);

char *scripts_user(void);
char *scripts_root(void);

#endif
