"""The front for assistants, over the Model Context Protocol.

`tools` says what can be asked, and words the answers. `server` puts that on the official SDK, which is the
extra `mcp` and takes a second to load, so it is imported only when it is used.
"""

MAX_MESSAGE_BYTES = 64 << 10
