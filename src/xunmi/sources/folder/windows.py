"""The security descriptor of a file on Windows."""

import ctypes
import os
import sys

from xunmi.model.descriptors import OWNER_GROUP_AND_DACL

_USUAL_BYTES, _INSUFFICIENT_BUFFER = 1024, 122

if sys.platform == "win32":
    from ctypes.wintypes import DWORD, LPCWSTR, LPDWORD, LPVOID

    _get_file_security = ctypes.WinDLL("advapi32", use_last_error=True).GetFileSecurityW
    _get_file_security.argtypes = (LPCWSTR, DWORD, LPVOID, DWORD, LPDWORD)

    def read_descriptor(path: bytes) -> bytes:
        """In the self-relative form. Raises OSError."""
        needed = DWORD(_USUAL_BYTES)
        while True:
            buffer = ctypes.create_string_buffer(needed.value)
            if _get_file_security(os.fsdecode(path), OWNER_GROUP_AND_DACL, buffer, len(buffer), needed):
                return buffer.raw
            if (error := ctypes.get_last_error()) != _INSUFFICIENT_BUFFER or needed.value <= len(buffer):
                raise ctypes.WinError(error)
