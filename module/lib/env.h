/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code in this folder compiles into the module, the mini recorder and the
 * host program. It keeps no state, and uses only what this header offers.
 */
#ifndef PERFNET_LIB_ENV_H
#define PERFNET_LIB_ENV_H

#ifdef __KERNEL__

#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/string.h>

static inline void *perfnet_alloc(size_t size)
{
	return kvmalloc(size, GFP_KERNEL | __GFP_NOWARN);
}

static inline void perfnet_free(void *memory)
{
	kvfree(memory);
}

#else

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int8_t s8;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define le16_to_cpu	le16toh
#define le32_to_cpu	le32toh
#define le64_to_cpu	le64toh
#define cpu_to_le16	htole16
#define cpu_to_le32	htole32
#define cpu_to_le64	htole64

#define __printf(fmt, args)	__attribute((__format__(printf, fmt, args)))

static inline void *perfnet_alloc(size_t size)
{
	return malloc(size);
}

static inline void perfnet_free(void *memory)
{
	free(memory);
}

#endif

#include <perfnet/wire.h>

static inline void *perfnet_zalloc(size_t size)
{
	void *memory = perfnet_alloc(size);

	return memory ? memset(memory, 0, size) : NULL;
}

#endif
