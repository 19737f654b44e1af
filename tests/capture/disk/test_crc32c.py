import random

from sock_vm.capture.disk.crc32c import crc32c


def test_gives_the_standard_check_value():
    assert crc32c(0xFFFFFFFF, b"123456789") ^ 0xFFFFFFFF == 0xE3069283


def test_agrees_with_division_bit_by_bit():
    chance = random.Random(1)
    for size in [*range(70), 4096, 4100]:
        seed, data = chance.getrandbits(32), chance.randbytes(size)
        register = seed
        for byte in data:
            register ^= byte
            for _ in range(8):
                register = register >> 1 ^ 0x82F63B78 * (register & 1)
        assert crc32c(seed, data) == register
