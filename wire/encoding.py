"""Undo the compression of a request or a reply."""

import sys
import zlib

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ANY_HEADER = zlib.MAX_WBITS | 32
_NO_HEADER = -zlib.MAX_WBITS
_PLAIN = ("", "identity")


class Decoder:
    def __init__(self, content_encoding: str) -> None:
        self.is_able = content_encoding in (*_PLAIN, "gzip", "x-gzip", "deflate", "br", "zstd")
        self._encoding = content_encoding
        self._brotli = brotli.Decompressor() if content_encoding == "br" else None
        self._member: zlib._Decompress | zstd.ZstdDecompressor | None = None

    def decode(self, chunk: bytes) -> bytes:
        """Nothing more comes out once the data is found damaged, and `is_able` turns false."""
        if self._encoding in _PLAIN or not chunk:
            return chunk
        plain = b""
        try:
            if self._brotli is not None and self.is_able:
                return bytes(self._brotli.process(chunk))
            while chunk and self.is_able:  # it may come in several members
                if self._member is None or self._member.eof:
                    self._member = self._new_member(chunk)
                plain += self._member.decompress(chunk)
                chunk = self._member.unused_data
        except (zlib.error, zstd.ZstdError, brotli.error):
            self.is_able = False
        return plain

    def _new_member(self, start: bytes) -> "zlib._Decompress | zstd.ZstdDecompressor":
        if self._encoding == "zstd":
            return zstd.ZstdDecompressor()
        is_bare = self._encoding == "deflate" and start[0] & 0x0F != zlib.DEFLATED
        return zlib.decompressobj(_NO_HEADER if is_bare else _ANY_HEADER)
