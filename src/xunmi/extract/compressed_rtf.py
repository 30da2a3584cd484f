"""The compression in which Outlook stores a body in RTF (MS-OXRTFCP): LZ77 over a ring of 4 KB."""

_HEADER_BYTES = 16
_STORED = b"MELA"
_RING_BYTES = 4096
# The format fixes what the ring holds at the start.
_PRELOADED = (
    rb"{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript \fdecor "
    rb"MS Sans SerifSymbolArialTimes New RomanCourier{\colortbl\red0\green0\blue0"
    b"\r\n"
    rb"\par \pard\plain\f0\fs20\b\i\u\tab\tx"
)


def decompress(data: bytes) -> bytes:
    """Each control byte says, lowest bit first, which of the next eight items refer to earlier bytes."""
    if data[8:12] == _STORED:
        return data[_HEADER_BYTES:]
    # A ring's worth of zeros comes first, so that no reference reaches before the start.
    written = bytearray(_RING_BYTES) + _PRELOADED
    start = len(written)
    stream = iter(data[_HEADER_BYTES:])
    for control in stream:
        for bit, byte in zip(range(8), stream, strict=False):
            if not control >> bit & 1:
                written.append(byte)
                continue
            offset, length = divmod(byte << 8 | next(stream, 0), 16)
            if not (distance := (len(written) - offset) % _RING_BYTES):
                return bytes(written[start:])
            for _ in range(length + 2):
                written.append(written[-distance])
    return bytes(written[start:])
