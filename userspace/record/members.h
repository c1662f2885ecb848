/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that -p follows, where the target sends the task records of all. */
#ifndef PERFNET_RECORD_MEMBERS_H
#define PERFNET_RECORD_MEMBERS_H

#include "record/note.h"

/* With @children, what a member forks is a member. */
struct members *members_new(bool children);
void members_free(struct members *members);

void members_admit(struct members *members, u32 pid);
void members_remove(struct members *members, u32 pid);

/* Whether @note is a member's, or the FORK that makes one. With NULL, all are. */
bool members_claim(struct members *members, const struct note *note);

/* Takes over @note: a child's records can come, on another ring, before its FORK. */
void members_keep_stranger(struct members *members, struct note *note);

/* Hands over the kept notes that have proved members', and drops the rest up to time @limit. */
void members_review(struct members *members, u64 limit,
		    void (*accept)(void *data, struct note *note), void *data);

#endif
