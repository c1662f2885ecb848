/* SPDX-License-Identifier: GPL-2.0 */
/* Named values, as "name=value" or as the members of a JSON object. */
#ifndef PERFNET_TRACE_FIELDS_H
#define PERFNET_TRACE_FIELDS_H

#include "util/io.h"

struct fields {
	GString *out;
	bool json;
	bool any;
};

/* These escape any text. In JSON, a NULL @name is for an array's elements. */
void fields_add_text(struct fields *fields, const char *name, const char *text);
void fields_add_number(struct fields *fields, const char *name, u64 number, bool is_signed);
void fields_add_address(struct fields *fields, const char *name, u64 address);
void fields_add_bytes(struct fields *fields, const char *name, const u8 *bytes, size_t len);

/* Starts a member whose value the caller appends. */
void fields_add_name(struct fields *fields, const char *name);

#endif
