"""Archives. Members are given as a mapping from name to content."""

import io
import lzma
import struct
import tarfile
import zipfile
import zlib


def zip_of(members, encoding=None, method=zipfile.ZIP_DEFLATED):
    """With an `encoding`, names are written as Windows does: in that code page, and without saying so."""

    class Entry(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), self.flag_bits

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr((Entry if encoding else zipfile.ZipInfo)(name), data, method)
    return file.getvalue()


def tar_of(members, packer="", encoding="utf-8"):
    file = io.BytesIO()
    with tarfile.open(
        fileobj=file, mode=f"w:{packer}", format=tarfile.GNU_FORMAT, encoding=encoding
    ) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()


def rar4_of(members, encoding=None, password=False):
    """Without an `encoding`, names are in Unicode, after a useless one in the code page."""

    def block(kind, flags, body):
        header = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    archive = b"Rar!\x1a\x07\x00" + block(0x73, 0x80 * password, bytes(6))
    for name, data in members.items():
        written = name.encode(encoding or "ascii", "replace")
        if not encoding:
            wide = name.encode("utf-16-le")
            written += b"\0\0" + b"".join(b"\xaa" + wide[at : at + 8] for at in range(0, len(wide), 8))
        fields = (len(data), len(data), 2, zlib.crc32(data), 0x50210000, 20, 0x30, len(written), 0x20)
        flags = 0x8000 if encoding else 0x8200
        archive += block(0x74, flags, struct.pack("<IIBIIBBHI", *fields) + written) + data
    return archive + block(0x7B, 0, b"")


def rar5_of(members, password=False):
    def number(value):
        return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + number(value >> 7)

    def block(*values, tail=b""):
        body = b"".join(map(number, values)) + tail
        header = number(len(body)) + body
        return struct.pack("<I", zlib.crc32(header)) + header

    archive = b"Rar!\x1a\x07\x01\x00" + block(4 if password else 1, 0, 0)
    for name, data in members.items():
        archive += (
            block(2, 2, len(data), 0, len(data), 0x20, 0, 0, len(name.encode()), tail=name.encode()) + data
        )
    return archive + block(5, 0, 0)


def sevenzip_of(members, packed_header=True, password=False, coders=None):
    """`coders` holds the record of the header's coders, their number, and a function that packs so."""

    def number(value):
        return bytes([value]) if value < 0x80 else b"\xff" + struct.pack("<Q", value)

    def streams(offset, packed, coder, size, count=1):
        packs = b"\6" + number(offset) + b"\1\x09" + number(packed) + b"\0"
        return packs + b"\7\x0b\1\0" + number(count) + coder + b"\x0c" + number(size) * count + b"\0"

    body, contents = b"".join(members.values()), list(members.values())
    sizes = b"".join(number(len(data)) for data in contents[:-1])
    checks = b"".join(struct.pack("<I", zlib.crc32(data)) for data in contents)
    names = b"\0" + "".join(f"{name}\0" for name in members).encode("utf-16-le")
    header = b"\1\4" + streams(0, len(body), b"\1\0", len(body))
    header += b"\x08\x0d" + number(len(members)) + b"\x09" + sizes + b"\x0a\1" + checks + b"\0\0"
    header += b"\5" + number(len(members)) + b"\x11" + number(len(names)) + names + b"\0\0"
    if coders:
        coder, count, pack = coders
        packed = pack(header)
        header = b"\x17" + streams(len(body), len(packed), coder, len(header), count) + b"\0"
        body += packed
    elif packed_header:
        alone = lzma.compress(header, lzma.FORMAT_ALONE)
        coder = b"\4\6\xf1\7\1" if password else b"\x23\3\1\1\5" + alone[:5]
        header = b"\x17" + streams(len(body), len(alone[13:]), coder, len(header)) + b"\0"
        body += alone[13:]
    start = struct.pack("<QQI", len(body), len(header), zlib.crc32(header))
    return b"7z\xbc\xaf\x27\x1c\0\4" + struct.pack("<I", zlib.crc32(start)) + start + body + header
