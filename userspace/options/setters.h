/* SPDX-License-Identifier: GPL-2.0 */
/* What the rows of table.c do with an option's value. */
#ifndef PERFNET_OPTIONS_SETTERS_H
#define PERFNET_OPTIONS_SETTERS_H

#include "options/table.h"

option_setter clear_flag, set_aggregation, set_branches, set_callgraph, set_clock,
	set_compression, set_count, set_cpus, set_delay, set_detailed, set_duration, set_event,
	set_exclude_perf, set_export, set_field, set_filter, set_flag, set_frame_pointers,
	set_freq, set_ids, set_ignored, set_list, set_max_size, set_names, set_nothing, set_number,
	set_off_cpu_thresh, set_optional_text, set_period, set_probe, set_quiet, set_refresh,
	set_resume_timeout, set_ring, set_separator, set_sort, set_ssh, set_switch_output,
	set_synth, set_text, set_threshold, set_timeout, set_verbose, set_writer;

#endif
