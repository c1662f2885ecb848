/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFNET_UTIL_EMBED_H
#define PERFNET_UTIL_EMBED_H

/* Defines @name as the text of a file. The Makefile must list that, since the compiler does not. */
#define EMBED_TEXT(name, path)				\
	extern const char (name)[];			\
	asm(".pushsection .rodata\n"			\
	    #name ": .incbin \"" path "\"\n.byte 0\n"	\
	    ".popsection\n")

#endif
