/* SPDX-License-Identifier: GPL-2.0 */
/* The live log: a line for each sample and each loss. */
#ifndef PERFNET_TRACE_PRINTER_H
#define PERFNET_TRACE_PRINTER_H

#include "measure/counters.h"
#include "record/tasks.h"
#include "symbols/kernel.h"

/* Whether any event prints the name of a kernel function. */
bool printer_needs_kallsyms(const struct plan *plan);

struct printer *printer_new(const struct counters *counters, const struct options *options,
			    const struct kernel *kernel, GError **error);
void printer_free(struct printer *printer);

/* @event is NULL for a LOST record. */
void printer_print(struct printer *printer, const struct event *event,
		   const struct perf_event_header *record, const struct tasks *tasks);
void printer_flush(struct printer *printer);

/* True when there is nobody, or nowhere, to print to. */
bool printer_is_over(const struct printer *printer);
bool printer_finish(struct printer *printer, GError **error);

#endif
