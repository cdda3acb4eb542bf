"""Copies a ledger of version 1 from standard input to standard output, less its unused room."""

import struct
import sys

SECTION_COUNT, FIRST_SECTION, HEADER_SIZE = 12, 24, 792
SECTION = struct.Struct("<4s5I")


def compact(ledger: bytes) -> bytes:
    result = bytearray(ledger[:HEADER_SIZE])
    (count,) = struct.unpack_from("<I", ledger, SECTION_COUNT)
    for place in range(FIRST_SECTION, FIRST_SECTION + count * SECTION.size, SECTION.size):
        tag, record_size, offset, _, used, reserved = SECTION.unpack_from(ledger, place)
        SECTION.pack_into(result, place, tag, record_size, len(result), used, used, reserved)
        result += ledger[offset : offset + used * record_size]
    return bytes(result)


if __name__ == "__main__":
    sys.stdout.buffer.write(compact(sys.stdin.buffer.read()))
