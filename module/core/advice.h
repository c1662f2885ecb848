/* SPDX-License-Identifier: GPL-2.0 */
/* Remedies that the module and the mini recorder both name. */
#ifndef PERFNET_CORE_ADVICE_H
#define PERFNET_CORE_ADVICE_H

/* For a listener that failed with @err: "; " and what to do, or "" if that is not known. */
const char *perfnet_listen_advice(int err);

#endif
