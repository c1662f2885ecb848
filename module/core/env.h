/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The core is written in the kernel's idiom. This header gives user space the
 * few names of the kernel's that the core uses.
 */
#ifndef PERFNET_CORE_ENV_H
#define PERFNET_CORE_ENV_H

#include "lib/env.h"

#ifdef __KERNEL__

#include <linux/err.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/uio.h>

/* Prints a negative errno value: printf("failed (" PERFNET_PE ")", perfnet_pe(err)). */
#define PERFNET_PE		"%pe"
#define perfnet_pe(err)		ERR_PTR(err)

/* The shortest sleep. It is rounded up to a jiffy. */
#define PERFNET_TICK_MS		1

/* Marks a request that a target in user space may leave out. */
#define __module_only

#else

#include <pthread.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#define PERFNET_PE		"%s"
#define perfnet_pe(err)		strerror(-(err))
#define PERFNET_TICK_MS		4
#define __module_only		__attribute((weak))
#define __always_unused		__attribute((unused))

#define PAGE_SIZE		((u32)getpagesize())
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define min			MIN
#define max			MAX
#define kvec			iovec
#define memzero_explicit	explicit_bzero
#define div_u64(a, b)		((u64)(a) / (b))
#define cond_resched()		((void)0)

#define READ_ONCE(x)			__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value)		__atomic_store_n(&(x), value, __ATOMIC_RELAXED)
/* Each use of these two names the barrier that it pairs with. */
#define smp_load_acquire(p)		__atomic_load_n(p, __ATOMIC_ACQUIRE)
/* As above. */
#define smp_store_release(p, value)	__atomic_store_n(p, value, __ATOMIC_RELEASE)

/* As above. */
#define smp_rmb()			__atomic_thread_fence(__ATOMIC_ACQUIRE)
#define barrier()			__atomic_signal_fence(__ATOMIC_SEQ_CST)
#define cmpxchg_local			__sync_val_compare_and_swap
#define likely(x)			__builtin_expect(!!(x), 1)
#define unlikely(x)			__builtin_expect(!!(x), 0)

#define ERR_PTR(err)		((void *)(long)(err))
#define PTR_ERR(pointer)	((long)(pointer))
#define IS_ERR(pointer)		((unsigned long)(pointer) > -4096UL)

static inline int PTR_ERR_OR_ZERO(const void *pointer)
{
	return IS_ERR(pointer) ? PTR_ERR(pointer) : 0;
}

struct mutex {
	pthread_mutex_t posix;
};

#define DEFINE_MUTEX(name)		struct mutex name = { PTHREAD_MUTEX_INITIALIZER }
#define mutex_init(lock)		pthread_mutex_init(&(lock)->posix, NULL)
#define mutex_lock(lock)		pthread_mutex_lock(&(lock)->posix)
#define mutex_trylock(lock)		(!pthread_mutex_trylock(&(lock)->posix))
#define mutex_unlock(lock)		pthread_mutex_unlock(&(lock)->posix)
#define lockdep_assert_held(lock)	((void)(lock))

static inline int kstrtou32(const char *text, int base, u32 *number)
{
	char *end;
	long long value = strtoll(text, &end, base);

	*number = value;
	return end == text || end[*end == '\n'] || value != *number ? -EINVAL : 0;
}

#endif

#endif
