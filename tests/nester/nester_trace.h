/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nester

#if !defined(NESTER_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define NESTER_TRACE_H

#include <linux/tracepoint.h>

/* The records have seven sizes, and each word tells which record it belongs to. */
TRACE_EVENT(nest,
	    TP_PROTO(u32 context, u32 number),
	    TP_ARGS(context, number),
	    TP_STRUCT__entry(__field(u32, context) __field(u32, number)
			     __dynamic_array(u32, words, 1 + number % 7 * 20)),
	    TP_fast_assign(__entry->context = context; __entry->number = number;
			   memset32(__get_dynamic_array(words), number << 2 | context,
				    1 + number % 7 * 20);),
	    TP_printk("context=%u number=%u", __entry->context, __entry->number));

#endif

#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE nester_trace
#include <trace/define_trace.h>
