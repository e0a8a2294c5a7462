"""Runs a command on a kernel that lacks one call: python failing_call.py NAME COMMAND...

A seccomp filter makes the call fail with ENOSYS, in the command and in all that it starts.
"""

import ctypes
import errno
import os
import platform
import struct
import sys

_PRCTL = {"x86_64": 157, "aarch64": 167}.get(platform.machine())
# The call's number, and its first argument if that matters.
CALLS = {
    "PR_SET_NO_NEW_PRIVS": (_PRCTL, 38),
    "PR_SET_SECCOMP": (_PRCTL, 22),
    "landlock_create_ruleset": (444, None),
    "landlock_add_rule": (445, None),
    "landlock_restrict_self": (446, None),
}


def without(call):
    """The words to put before a command."""
    return [sys.executable, "-I", __file__, call]


def make_fail(call):
    """Binds the calling thread, and the threads and processes that it starts."""
    number, argument = CALLS[call]
    load, if_equal, give = 0x20, 0x15, 0x06
    of_argument = [] if argument is None else [(load, 0, 0, 16), (if_equal, 0, 1, argument)]
    steps = [(load, 0, 0, 0), (if_equal, 0, len(of_argument) + 1, number), *of_argument]
    steps += [(give, 0, 0, 0x00050000 | errno.ENOSYS), (give, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_long
    assert prctl(38, word(1), word(0), word(0), word(0)) == 0
    assert prctl(22, word(2), struct.pack("HP", len(steps), ctypes.addressof(code)), word(0), word(0)) == 0


if __name__ == "__main__":
    make_fail(sys.argv[1])
    os.execvp(sys.argv[2], sys.argv[2:])
