"""Lets an item that hangs run out of time soon, while all others keep the time that they usually have."""

import pickle

from xunmi.workers.local import _Process

HANG = b"hang"
TOO_SLOW = "it took more than 0.3 s"


def hurry_what_hangs(monkeypatch):
    """A call gets a hundredth of its time if one of its items holds `HANG`. Returns a list of such calls."""
    hurried, pickled = [], pickle.SHORT_BINBYTES + bytes([len(HANG)]) + HANG

    def call(process, function, items, seconds, real=_Process.call):
        if pickled in pickle.dumps(items):
            hurried.append(items)
            seconds /= 100
        return real(process, function, items, seconds)

    monkeypatch.setattr(_Process, "call", call)
    return hurried
