"""Files that claim to hold far more than any limit allows, and take no room."""

import io
import struct
import zlib

from PIL import Image


def write_vast_png(path, side):
    buffer = io.BytesIO()
    Image.new("L", (1, 1)).save(buffer, "png")
    data = buffer.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def write_sparse_csv(path, size):
    with path.open("w") as file:
        file.write("bag,label,x\n" + "".join(f"{n % 9},1,1\n" for n in range(200)))
        file.truncate(size)
