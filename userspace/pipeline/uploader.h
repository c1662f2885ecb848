/* SPDX-License-Identifier: GPL-2.0 */
/* Sends the module the unwind tables that it asks for. */
#ifndef PERFNET_PIPELINE_UPLOADER_H
#define PERFNET_PIPELINE_UPLOADER_H

#include "unwind/tables.h"

struct uploader *uploader_new(struct files *files, struct tables *tables);
void uploader_free(struct uploader *uploader);

/* Makes a few short requests at the most. @time is the target's. False if the link fails. */
bool uploader_step(struct uploader *uploader, u64 time, GError **error);
bool uploader_is_busy(const struct uploader *uploader);

#endif
