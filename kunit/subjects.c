// SPDX-License-Identifier: GPL-2.0
/* The code under test. Kbuild cannot link one object into two modules, so it is included. */
#include <linux/module.h>

#include "core/policy.c"
#include "core/request.c"
#include "lib/address.c"
#include "lib/buffer.c"
#include "lib/buildid.c"
#include "lib/framer.c"
#include "lib/records.c"
#include "lib/stepper.c"
#include "lib/text.c"

MODULE_DESCRIPTION("KUnit suites for perfnet");
MODULE_LICENSE("GPL");
