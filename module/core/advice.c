// SPDX-License-Identifier: GPL-2.0
#include "core/advice.h"
#include "core/env.h"

const char *perfnet_listen_advice(int err)
{
	switch (err) {
	case -EADDRINUSE:
		return "; choose another port, or stop what listens on this one";
	case -EADDRNOTAVAIL:
		return "; choose an address of this machine";
	case -EAFNOSUPPORT:
		return "; IPv6 is off, so choose an IPv4 address";
	case -EACCES:
		return "; a port below 1024 needs root, and a security policy may forbid others";
	case -ENOMEM:
		return "; free some memory";
	}
	return "";
}
