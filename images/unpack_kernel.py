"""Print the compressed kernel inside a bzImage, as the x86 boot protocol locates it."""

import struct
import sys
from pathlib import Path

image = Path(sys.argv[1]).read_bytes()
offset, length = struct.unpack_from("<II", image, 0x248)
start = (image[0x1F1] + 1) * 512 + offset
# The last four bytes are the unpacked size, which is no part of the stream.
sys.stdout.buffer.write(image[start : start + length - 4])
