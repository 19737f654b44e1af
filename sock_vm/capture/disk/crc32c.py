"""CRC-32C, which the standard library lacks.

A table costs one Python step for each byte. Here the message is one integer, a polynomial whose highest power is
bit 0, and its first half is folded onto its second until 32 bits are left.
"""

from functools import cache

_POLYNOMIAL = 0x82F63B78
_ONE = 1 << 31


def crc32c(seed: int, data: bytes) -> int:
    """The register after `data`, with no final inversion, as Linux computes it."""
    value = int.from_bytes(data, "little") ^ seed
    width = len(data) * 8 + 32
    while width > 96:
        head_width = (width - 32) // 2
        width -= head_width
        head = value & ((1 << head_width) - 1)
        value >>= head_width
        product = 0
        for shift in _terms(width):
            product ^= head << shift
        value ^= product << (width - head_width - 31)
    return _reduce(value, width - 32)


def _reduce(value: int, steps: int) -> int:
    for _ in range(steps):
        value = (value >> 1) ^ (_POLYNOMIAL if value & 1 else 0)
    return value


@cache
def _terms(power: int) -> tuple[int, ...]:
    """The bits set in x ** power, modulo the polynomial."""
    remainder = _reduce(_ONE, power)
    return tuple(bit for bit in range(32) if remainder >> bit & 1)
