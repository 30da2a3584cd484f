"""The binary Office formats, each as small as its specification allows."""

import struct
from itertools import accumulate

FREE, END, TABLE = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD


def compound(streams):
    """A compound file of under 7 MB. A stream's name may hold folders, parted by slashes."""
    sectors, table, small, small_table = bytearray(), [], bytearray(), []

    def chain(data, space, links, unit):
        first, count = len(links), -(-len(data) // unit)
        space += data.ljust(count * unit, b"\0")
        links += [*range(first + 1, first + count), END] if count else []
        return first if count else END

    def store(data):
        return chain(bytes(data), sectors, table, 512)

    def numbers(links):
        return struct.pack(f"<{len(links)}I", *links).ljust(-(-len(links) // 128) * 512, b"\xff")

    entries = {(): [5, END, 0]}
    for name, data in streams.items():
        path = tuple(name.split("/"))
        entries |= {path[:depth]: [1, 0, 0] for depth in range(1, len(path))}
        entries[path] = [
            2,
            store(data) if len(data) >= 4096 else chain(data, small, small_table, 64),
            len(data),
        ]
    entries[()] = [5, store(small), len(small)]
    paths = sorted(entries, key=lambda p: (len(p), p[:-1], [(len(name), name.upper()) for name in p[-1:]]))
    directory = b""
    for index, path in enumerate(paths):
        later = list(enumerate(paths))[index + 1 :]
        right = next((i for i, other in later if path and other[:-1] == path[:-1]), FREE)
        child = next((i for i, other in later if other[:-1] == path), FREE)
        name = ((path[-1] if path else "Root Entry") + "\0").encode("utf-16-le")
        kind, start, size = entries[path]
        directory += struct.pack("<64sHBBIII36xIQ", name, len(name), kind, 1, FREE, right, child, start, size)
    directory_at, small_table_at = store(directory), store(numbers(small_table))
    own = list(range(len(table), len(table) + len(table) // 127 + 1))
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x9I",
        *(0x3E, 3, 0xFFFE, 9, 6, 0, len(own), directory_at, 0, 4096),
        *(small_table_at, -(-len(small_table) // 128), END, 0),
    )
    return (header + numbers(own))[:512] + bytes(sectors) + numbers(table + [TABLE] * len(own))


def summary(title="", author="", code_page=936):
    values = {1: struct.pack("<IH2x", 2, code_page)}
    for number, text in ((2, title), (4, author)):
        data = text.encode(f"cp{code_page}") + b"\0"
        values[number] = struct.pack("<II", 30, len(data)) + data + bytes(-len(data) % 4)
    index, body = b"", b""
    for number, value in values.items():
        index += struct.pack("<II", number, 8 + 8 * len(values) + len(body))
        body += value
    kind = bytes.fromhex("e0859ff2f94f6810ab9108002b27b3d9")
    section = struct.pack("<II", 8 + len(index + body), len(values)) + index + body
    return {"\x05SummaryInformation": struct.pack("<HHI16xI16sI", 0xFFFE, 0, 0, 1, kind, 48) + section}


def doc(*paragraphs, password=False, levels=(), numbered=None, deleted="", data=b"", **stated):
    """`levels` are the format codes and patterns of a list, and `numbered` gives some paragraphs a level."""
    whole = "".join(f"{paragraph}\r" for paragraph in paragraphs)
    text = whole.encode("utf-16-le")
    parts = {33: struct.pack("<BIIIHIH", 2, 16, 0, len(text) // 2, 0, 2048, 0)}
    ends = [*accumulate((2 * len(paragraph) + 2 for paragraph in paragraphs), initial=2048)]
    pages = bytearray(1024)
    if numbered:
        struct.pack_into(f"<{len(ends)}I", pages, 0, *ends)
        for index, depth in numbered.items():
            pages[4 * len(ends) + 13 * index] = 200 + 5 * depth
            struct.pack_into("<BHHBHH", pages, 400 + 10 * depth, 5, 0, 0x260A, depth, 0x460B, 1)
        pages[511] = len(paragraphs)
        parts |= {13: struct.pack("<3I", ends[0], ends[-1], 2), 74: struct.pack("<II12xi", 1, 7, -1)}
    if deleted:
        start = 2048 + 2 * whole.index(deleted)
        struct.pack_into("<IIBxBHB", pages, 512, start, start + 2 * len(deleted), 5, 3, 0x800, 1)
        pages[1023] = 1
        parts[12] = struct.pack("<3I", ends[0], ends[-1], 3)
    parts[73] = struct.pack("<HI24x", 1, 7) if levels else b""
    head, table = bytearray(1024), b""
    for index, part in parts.items():
        struct.pack_into("<II", head, 0x9A + 8 * index, len(table), len(part))
        table += part
    for code, pattern in [*levels, *[(0, "")] * 9][:9] if levels else ():
        table += struct.pack("<IB23xH", 1, code, len(pattern)) + pattern.encode("utf-16-le")
    struct.pack_into("<HH6xH", head, 0, 0xA5EC, 0xC1, 0x1204 | 0x100 * password)
    for at, value in ((0x20, 14), (0x3E, 22), (0x98, 93)):
        struct.pack_into("<H", head, at, value)
    struct.pack_into("<I", head, 0x4C, len(text) // 2)
    streams = {"WordDocument": bytes(head + pages) + text, "1Table": table} | ({"Data": data} if data else {})
    return compound({**streams, **summary(**stated)})


def xls(rows, header="", box="", password=False, more_sheets=None, from_1904=False):
    """A cell is a string, or a number with its format."""
    sheets = {"Sheet1": rows, **(more_sheets or {})}
    cells = [cell for rows in sheets.values() for row in rows for cell in row]
    codes = [cell[1] for cell in cells if not isinstance(cell, str)]

    def record(kind, body=b""):
        return struct.pack("<HH", kind, len(body)) + body

    def string(text):
        return struct.pack("<HB", len(text), 1) + text.encode("utf-16-le")

    def book(offsets):
        data = record(0x809, struct.pack("<HH12x", 0x600, 5))
        data += record(0x2F, struct.pack("<3H", 1, 1, 1) + bytes(48)) * password
        data += record(0x22, struct.pack("<H", from_1904))
        for number, code in enumerate(codes, 200):
            data += record(0x41E, struct.pack("<H", number) + string(code)) if isinstance(code, str) else b""
            data += record(0xE0, struct.pack("<HH16x", 0, number if isinstance(code, str) else code))
        for offset, name in zip(offsets, sheets, strict=False):
            data += record(0x85, struct.pack("<IHB", offset, 0, len(name)) + string(name)[2:])
        return data + record(0xA)

    def cell(y, x, value):
        if isinstance(value, str):
            return record(0x204, struct.pack("<3H", y, x, 0) + string(value))
        return record(0x203, struct.pack("<3Hd", y, x, codes.index(value[1]), value[0]))

    def sheet(rows):
        data = record(0x809, struct.pack("<HH12x", 0x600, 0x10)) + record(0x14, string(header))
        data += b"".join(cell(y, x, value) for y, row in enumerate(rows) for x, value in enumerate(row))
        if box:
            data += record(0x1B6, struct.pack("<10xHH4x", len(box), 16)) + record(0x3C, string(box)[2:])
        return data + record(0xA)

    stored = [sheet(rows) for rows in sheets.values()]
    offsets = accumulate(map(len, stored), initial=len(book([0] * len(sheets))))
    return compound({"Workbook": book(offsets) + b"".join(stored)})


def ppt(*slides, notes=None):
    """`notes` are by the index of their slide. The slides are stored in the reverse of their order."""

    def record(kind, body, flags=0):
        return struct.pack("<HHI", flags, kind, len(body)) + body

    def text(words):
        return record(3999, struct.pack("<I", 1)) + record(4000, words.encode("utf-16-le"))

    def reference(number, slide):
        return record(1011, struct.pack("<5I", number, 0, 1, slide, 0))

    notes, last = notes or {}, 1 + len(slides)
    listed = b"".join(reference(last - at, 999 - at) + text(slide) for at, slide in enumerate(slides))
    listed_notes = b"".join(reference(last + 1 + at, 256 + at) for at in range(len(notes)))
    objects = [
        record(1000, record(4080, listed, 0xF) + record(4080, listed_notes, 0x2F), 0xF),
        *(record(1006, b"", 0xF) for _ in slides),
        *(record(1008, record(1009, struct.pack("<I4x", 999 - at)) + text(notes[at]), 0xF) for at in notes),
    ]
    *offsets, end = accumulate(map(len, objects), initial=0)
    directory = record(6002, struct.pack(f"<{1 + len(offsets)}I", 1 | len(offsets) << 20, *offsets))
    edit = record(4085, struct.pack("<12xII8x", end, 1))
    return compound({"PowerPoint Document": b"".join(objects) + directory + edit})


def msg(subject, sender, body, attachments=None, encoding="utf-16-le"):
    kind = "001F" if encoding == "utf-16-le" else "001E"
    streams = {"__properties_version1.0": bytes(32)}
    for tag, text in (("0037", subject), ("0C1A", sender), ("1000", body)):
        streams[f"__substg1.0_{tag}{kind}"] = text.encode(encoding)
    for number, (name, data) in enumerate((attachments or {}).items()):
        folder = f"__attach_version1.0_#{number:08X}/__substg1.0_"
        streams |= {f"{folder}3707{kind}": name.encode(encoding), f"{folder}37010102": data}
    return compound(streams)
