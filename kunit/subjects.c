// SPDX-License-Identifier: GPL-2.0
/* The code under test. Kbuild cannot link one object into two modules, so it is included. */
#include <linux/module.h>

#include "link/address.c"
#include "pure/buffer.c"
#include "pure/framer.c"
#include "pure/note.c"
#include "pure/policy.c"
#include "pure/records.c"
#include "pure/request.c"
#include "pure/text.c"

MODULE_DESCRIPTION("KUnit suites for perfnet");
MODULE_LICENSE("GPL");
