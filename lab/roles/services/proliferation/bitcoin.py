"""Enough of Bitcoin's formats to check a test-network wallet, with no code of the wallet program's.

It follows SEC 1 (the curve and key recovery), BIP 32 (derivation), BIP 137 (signed messages) and BIP 173 (addresses).
It is not fit to guard keys of any worth.
"""

import base64
import hashlib
import hmac

P = 2**256 - 2**32 - 977
N = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141
G = (
    0x79BE667EF9DCBBAC55A06295CE870B07029BFCDB2DCE28D959F2815B16F81798,
    0x483ADA7726A3C4655DA4FBFC0E1108A8FD17B448A68554199C47D08FFB10D4B8,
)
BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
BECH32 = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
TEST_KEYS = (bytes.fromhex("04358394"), bytes.fromhex("044a4e28"), bytes.fromhex("045f18bc"))
"""How the private keys tprv, uprv and vprv start."""

Point = tuple[int, int] | None


def addresses(public: bytes) -> set[str]:
    """The test network's addresses of one key: legacy, wrapped segwit and native segwit."""
    short = _hash160(public)
    return {_base58(b"\x6f" + short), _base58(b"\xc4" + _hash160(b"\0\x14" + short)), _bech32(short)}


def derive(extended: str, path: tuple[int, ...]) -> bytes | None:
    """The public key at an unhardened path below an extended private key of the test network, if that is one."""
    if len(extended) != 111 or not set(extended) <= set(BASE58):
        return None
    raw = sum(BASE58.index(digit) * 58**place for place, digit in enumerate(reversed(extended))).to_bytes(82)[:78]
    chain, secret = raw[13:45], int.from_bytes(raw[45:])
    if _base58(raw) != extended or raw[:4] not in TEST_KEYS or not 0 < secret < N:
        return None
    for index in path:
        mixed = hmac.digest(chain, _encoded(_times(secret, G)) + index.to_bytes(4), "sha512")
        chain, secret = mixed[32:], (secret + int.from_bytes(mixed[:32])) % N
    return _encoded(_times(secret, G))


def signer(message: str, signature: str) -> bytes | None:
    """The compressed public key under which a signature in base64 holds, for a message of under 253 bytes."""
    try:
        raw = base64.b64decode(signature, validate=True)
    except ValueError:
        return None
    r, s = int.from_bytes(raw[1:33]), int.from_bytes(raw[33:])
    if len(raw) != 65 or not (27 <= raw[0] <= 42 and 0 < r < N and 0 < s < N):
        return None
    hint = raw[0] - 27
    x = r + N * (hint >> 1 & 1)
    y = pow(x**3 + 7, (P + 1) // 4, P)
    if x >= P or (y * y - x**3 - 7) % P:
        return None
    nonce = x, y if y % 2 == hint % 2 else P - y
    data = message.encode()
    digest = int.from_bytes(_hash256(b"\x18Bitcoin Signed Message:\n" + bytes([len(data)]) + data))
    inverse = pow(r, -1, N)
    return _encoded(_plus(_times(s * inverse % N, nonce), _times(-digest * inverse % N, G))) or None


def _plus(a: Point, b: Point) -> Point:
    if a is None or b is None:
        return a or b
    if a[0] == b[0] and a[1] != b[1]:
        return None
    slope = (3 * a[0] ** 2 * pow(2 * a[1], -1, P) if a == b else (b[1] - a[1]) * pow(b[0] - a[0], -1, P)) % P
    x = (slope * slope - a[0] - b[0]) % P
    return x, (slope * (a[0] - x) - a[1]) % P


def _times(factor: int, point: Point) -> Point:
    total = None
    for bit in f"{factor:b}":
        total = _plus(_plus(total, total), point if bit == "1" else None)
    return total


def _encoded(point: Point) -> bytes:
    return bytes([2 + point[1] % 2]) + point[0].to_bytes(32) if point else b""


def _hash256(data: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(data).digest()).digest()


def _hash160(data: bytes) -> bytes:
    return hashlib.new("ripemd160", hashlib.sha256(data).digest()).digest()


def _base58(data: bytes) -> str:
    """With its checksum. Nothing of the test network starts with a zero byte, which would need a digit of its own."""
    number, digits = int.from_bytes(data + _hash256(data)[:4]), ""
    while number:
        number, digit = divmod(number, 58)
        digits = BASE58[digit] + digits
    return digits


def _bech32(program: bytes) -> str:
    values = [0, *(int.from_bytes(program) >> shift & 31 for shift in range(155, -1, -5))]
    check = 1
    for value in (*(letter >> 5 for letter in b"tb"), 0, *(letter & 31 for letter in b"tb"), *values, *[0] * 6):
        top, check = check >> 25, (check & 0x1FFFFFF) << 5 ^ value
        for bit, term in enumerate((0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)):
            check ^= term * (top >> bit & 1)
    values += [(check ^ 1) >> shift & 31 for shift in range(25, -1, -5)]
    return "tb1" + "".join(BECH32[value] for value in values)
