"""Functions for workers to run. They are here because a worker cannot import a test module."""

import os
import threading

from xunmi.extract.reading import Document, pack, read


def act(order):
    if order == "crash":
        os._exit(1)
    if order == "hang":
        threading.Event().wait()
    if order == "raise":
        raise ValueError("as ordered")
    if order == "devour":
        return len(bytearray(1 << 30))
    return order


def act_all(orders):
    return [act(order) for order in orders]


def read_all(formats, raws):
    answers = [read(formats, raw) for raw in raws]
    return [pack(answer) if isinstance(answer, Document) else answer for answer in answers]


def read_or_misbehave(raw):
    return Document(act(raw.data.decode()))
