"""Undo a reply's compression. The guard asks for none, but a server may not listen."""

import zlib

_ANY_HEADER = zlib.MAX_WBITS | 32
_NO_HEADER = -zlib.MAX_WBITS
_PLAIN = ("", "identity")


class Decoder:
    def __init__(self, content_encoding: str) -> None:
        self.is_able = content_encoding in (*_PLAIN, "gzip", "x-gzip", "deflate")
        self._encoding = content_encoding
        self._inflater: zlib._Decompress | None = None

    def decode(self, chunk: bytes) -> bytes:
        """Nothing more comes out once the data is found damaged, and `is_able` turns false."""
        if self._encoding in _PLAIN or not chunk:
            return chunk
        plain = b""
        try:
            while chunk and self.is_able:  # gzip may come in several members
                if self._inflater is None or self._inflater.eof:
                    is_bare = self._encoding == "deflate" and chunk[0] & 0x0F != zlib.DEFLATED
                    self._inflater = zlib.decompressobj(_NO_HEADER if is_bare else _ANY_HEADER)
                plain += self._inflater.decompress(chunk)
                chunk = self._inflater.unused_data
        except zlib.error:
            self.is_able = False
        return plain
