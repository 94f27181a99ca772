# SPDX-License-Identifier: GPL-2.0
"""A verbs program that prints, after each step, which of its pages are device-private."""

import ctypes
import mmap
import os
import sys

from support import places_of, wait_until

PAGES = 6
LOCAL_WRITE, ON_DEMAND = 1, 64

ctypes.CDLL("libibverbs.so.1", ctypes.RTLD_GLOBAL)
memory = mmap.mmap(-1, PAGES * mmap.PAGESIZE, mmap.MAP_PRIVATE)
address = ctypes.addressof(ctypes.c_char.from_buffer(memory))


def verb(name, *arguments):
    function = getattr(ctypes.CDLL(None), name)
    function.restype = ctypes.c_void_p
    return function(*map(ctypes.c_void_p, arguments))


def places():
    return places_of(address, PAGES)


contents = os.urandom(len(memory))
memory[:] = contents
device = ctypes.c_void_p.from_address(verb("ibv_get_device_list", 0)).value
domain = verb("ibv_alloc_pd", verb("ibv_open_device", device))
access = LOCAL_WRITE | (0 if "pinned" in sys.argv else ON_DEMAND)
region = verb("ibv_reg_mr", domain, address + 100, len(memory) - 200, access)
assert region
print(places())
if "touched" in sys.argv:
    assert memory[:] == contents
    wait_until(lambda: places() == "-GGGG-")
if "fork" in sys.argv:
    if not os.fork():
        sys.exit()
    assert os.wait()[1] == 0
verb("ibv_dereg_mr", region)
print(places())
assert memory[:] == contents
if "contents" in sys.argv:
    print(contents.hex())
