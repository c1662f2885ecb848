# SPDX-License-Identifier: GPL-2.0
"""Both ends of the wire protocol, written from wire.h and sharing no code with the product."""
