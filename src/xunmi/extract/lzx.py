"""Unpacks LZX, the compression of CHM files. No library for it has both a permissive licence and wheels.

LZX is LZ77 with Huffman codes, which each block states as differences from those of the block before.
"""

import struct
from array import array
from itertools import accumulate

FRAME_BYTES = 32 << 10
_VERBATIM, _ALIGNED, _STORED = 1, 2, 3
_EXTRA_BITS = [min(max(slot // 2 - 1, 0), 17) for slot in range(50)]
_BASES = list(accumulate((1 << bits for bits in _EXTRA_BITS), initial=0))
_LITERALS, _LENGTH_SYMBOLS = 256, 249
_next_64_bits = struct.Struct(">Q").unpack_from

_Code = tuple[list[tuple[int, int]], int]
"""The symbol and its length for each value of the next bits, and how many bits that takes."""


def _code(lengths: list[int]) -> _Code:
    longest = max(lengths)
    table: list[tuple[int, int]] = []
    for length, symbol in sorted((length, symbol) for symbol, length in enumerate(lengths) if length):
        table += [(symbol, length)] * (1 << longest - length)
        if len(table) > 1 << longest:
            raise ValueError("too many short codes")
    return table, longest


class _Decoder:
    def __init__(self, packed: bytes, window: int) -> None:
        self._packed = packed
        # Bits come in little-endian words of 16, the highest first.
        words = array("H", packed + bytes(16 + len(packed) % 2))
        words.byteswap()
        self._data, self._at = words.tobytes(), 0
        self._main = [0] * (_LITERALS + 8 * _BASES.index(window))
        self._long = [0] * _LENGTH_SYMBOLS
        self._recent = 1, 1, 1
        self.output = bytearray()

    def bits(self, count: int) -> int:
        value: int = _next_64_bits(self._data, self._at >> 3)[0] >> 64 - (self._at & 7) - count
        self._at += count
        return value & (1 << count) - 1

    def _symbol(self, code: _Code) -> int:
        symbol, length = code[0][self.bits(code[1])]
        self._at -= code[1] - length
        return symbol

    def _update(self, lengths: list[int], at: int, end: int) -> None:
        code = _code([self.bits(4) for _ in range(20)])
        while at < end:
            symbol, run = self._symbol(code), 1
            if symbol == 19:
                run, symbol = 4 + self.bits(1), self._symbol(code)
            elif symbol > 16:
                run = 4 + self.bits(4) if symbol == 17 else 20 + self.bits(5)
            run = min(run, len(lengths) - at)
            lengths[at : at + run] = [0 if symbol > 16 else (lengths[at] - symbol) % 17] * run
            at += run

    def block(self, limit: int) -> None:
        kind, size = self.bits(3), self.bits(24)
        if kind not in (_VERBATIM, _ALIGNED, _STORED) or not size:
            raise ValueError("no block")
        if kind == _STORED:
            start = (self._at // 16 + 1) * 2 + 12
            self._recent = struct.unpack_from("<3I", self._packed, start - 12)
            self.output += self._packed[start : start + size]
            self._at = 8 * (start + size + size % 2)
            return
        aligned = _code([self.bits(3) for _ in range(8)]) if kind == _ALIGNED else None
        self._update(self._main, 0, _LITERALS)
        self._update(self._main, _LITERALS, len(self._main))
        self._update(self._long, 0, _LENGTH_SYMBOLS)
        main, long, end = _code(self._main), _code(self._long), min(len(self.output) + size, limit)
        while (done := len(self.output)) < end:
            frame_end = done - done % FRAME_BYTES + FRAME_BYTES
            self._symbols(min(end, frame_end) - done, main, long, aligned)
            if len(self.output) >= frame_end:
                self._at += -self._at % 16

    def _symbols(self, count: int, main: _Code, long: _Code, aligned: _Code | None) -> None:
        """Nearly all the time goes here, so one read serves a whole match, which has at most 53 bits."""
        data, at, output, (first, second, third) = self._data, self._at, self.output, self._recent
        table, width = main
        mask = (1 << width) - 1
        while count > 0:
            ahead, left = _next_64_bits(data, at >> 3)[0], 64 - (at & 7)
            symbol, used = table[ahead >> left - width & mask]
            if symbol < _LITERALS:
                output.append(symbol)
                at += used
                count -= 1
                continue
            slot, length = (symbol - _LITERALS) >> 3, (symbol & 7) + 2
            if length == 9:
                more, bits = long[0][ahead >> left - used - long[1] & (1 << long[1]) - 1]
                length, used = length + more, used + bits
            if slot > 2:
                extra = _EXTRA_BITS[slot]
                plain = extra - 3 if aligned and extra >= 3 else extra
                used += plain
                offset = ahead >> left - used & (1 << plain) - 1
                if aligned and extra >= 3:
                    low, bits = aligned[0][ahead >> left - used - aligned[1] & (1 << aligned[1]) - 1]
                    offset, used = offset << 3 | low, used + bits
                first, second, third = _BASES[slot] + offset - 2, first, second
            elif slot == 1:
                first, second = second, first
            elif slot == 2:
                first, third = third, first
            if not 0 < first <= len(output):
                raise ValueError("a match before the start")
            if first > length:
                output += output[-first : length - first]
            else:
                output += (output[-first:] * (length // first + 1))[:length]
            at += used
            count -= length
        self._at, self._recent = at, (first, second, third)


def unpack(packed: bytes, window: int, size: int) -> bytes:
    """The `size` bytes that follow a reset of the packer. Damage raises."""
    decoder = _Decoder(packed, window)
    program_size = decoder.bits(32) if decoder.bits(1) else 0
    while len(decoder.output) < size:
        decoder.block(size)
    del decoder.output[size:]
    for frame in range(0, size, FRAME_BYTES) if program_size else ():
        _restore_calls(decoder.output, frame, min(frame + FRAME_BYTES, size), program_size)
    return bytes(decoder.output)


def _restore_calls(data: bytearray, at: int, end: int, program_size: int) -> None:
    """A packer may take any byte E8 for a call in x86 code, and make the address after it absolute."""
    while (at := data.find(0xE8, at, max(0, end - 10))) >= 0:
        (target,) = struct.unpack_from("<i", data, at + 1)
        if -at <= target < program_size:
            relative = target - at if target >= 0 else target + program_size
            struct.pack_into("<I", data, at + 1, relative & 0xFFFFFFFF)
        at += 5
