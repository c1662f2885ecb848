/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's own symbols, by stepping with sprint_symbol(). Unlike
 * /proc/kallsyms, that answers whatever kptr_restrict says.
 */
#ifndef PERFNET_FETCH_KALLSYMS_H
#define PERFNET_FETCH_KALLSYMS_H

/* Looks at up to @steps symbols on each side of @near, for a function of @names. Else 0. */
unsigned long perfnet_kallsyms_find(const char *const names[], unsigned long near,
				    unsigned int steps);

/* The address of _stext. */
unsigned long perfnet_kernel_text(void);

#endif
