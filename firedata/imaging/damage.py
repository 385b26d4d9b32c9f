"""Tell a JPEG with damaged picture data from one with the harmless quirks that cameras leave."""

import re

_HOLE = bytes(64)
_SCAN, _TABLES, _PROGRESSIVE = b"\xff\xda", b"\xff\xc4", b"\xff\xc2"
_END_OF_BLOCK = 0
_LUMA_AC_TABLE = 0x10
_STRAY_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(d[0-79])")
_MOST_STRAY = 32  # Bytes left over after the picture, other than padding.


def has_hole(jpeg: bytes) -> bool:
    """Whether a run of zeros lies inside the picture data. A flat area can give one too."""
    if (last := jpeg.rfind(_HOLE)) < 0 or last < (scan := jpeg.rfind(_SCAN)):
        return False
    return _HOLE in jpeg[scan : jpeg.find(b"\xff\xd9", scan)].rstrip(b"\0\xff")


def damage(jpeg: bytes, warning: str) -> str | None:
    """What is damaged, given the decoder's first warning, or an empty one. None if nothing is."""
    if has_hole(jpeg) and (warning or not _zeros_are_flat(jpeg)):
        return "part of its picture data has been overwritten with zeros"
    if stray := _STRAY_BYTES.search(warning):
        before_end = jpeg[: jpeg.rfind(b"\xff\xd9")][-int(stray[1]) :]
        if (len(before_end.rstrip(b"\0\xff")) if stray[2] == "d9" else int(stray[1])) > _MOST_STRAY:
            return warning
    elif re.search(r"(?i)premature end|bad (huffman|arithmetic) code|instead of RST", warning):
        return warning
    return None


def _zeros_are_flat(jpeg: bytes) -> bool:
    """Whether the code of all zero bits means "no detail", as it may with optimised tables."""
    header = jpeg[: jpeg.rfind(_SCAN)]
    header = header[header.rfind(b"\xff\xd8") :]  # An EXIF thumbnail has tables of its own.
    first_symbol = None
    for segment in re.finditer(_TABLES, header):
        start = segment.end() + 2
        end = min(segment.end() + int.from_bytes(header[segment.end() : start]), len(header))
        while start + 17 < end:
            if header[start] == _LUMA_AC_TABLE:
                first_symbol = header[start + 17]
            start += 17 + sum(header[start + 1 : start + 17])
    return _PROGRESSIVE in header or first_symbol == _END_OF_BLOCK
