/* SPDX-License-Identifier: GPL-2.0 */
/* top on a terminal. It has a thread of its own, so keys work while the link keeps us waiting. */
#ifndef PERFNET_TOP_SCREEN_H
#define PERFNET_TOP_SCREEN_H

#include "top/table.h"

/*
 * NULL if there is no terminal that can do it. Messages are shown on the screen from now on. It
 * closes by itself at the first signal to stop, and the key q sends one.
 */
struct screen *screen_open(const struct options *options);

/* Takes over @tables, which has one for each event. */
void screen_show(struct screen *screen, GPtrArray *tables);

/* Gives the terminal back, and prints the messages that came meanwhile. Accepts NULL. */
void screen_close(struct screen *screen);

#endif
