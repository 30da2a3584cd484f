"""The system's limit on open files and sockets, to which crawls, connections and downloads are fitted."""

import sys

if sys.platform == "win32":

    def open_file_limit() -> int:
        """That of the C runtime. Sockets have none."""
        return 8192

    def raise_open_file_limit() -> None:
        """Windows has no setting for it."""

else:
    import resource

    # macOS refuses more than its OPEN_MAX, even where the hard limit is infinite.
    _WANTED = 10_240 if sys.platform == "darwin" else 16_384

    def open_file_limit() -> int:
        return _up_to_wanted(resource.getrlimit(resource.RLIMIT_NOFILE)[0])

    def raise_open_file_limit() -> None:
        """As far as the hard limit allows, for this process and for those that it starts."""
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if open_file_limit() < _up_to_wanted(hard):
            resource.setrlimit(resource.RLIMIT_NOFILE, (_up_to_wanted(hard), hard))

    def _up_to_wanted(limit: int) -> int:
        return _WANTED if limit == resource.RLIM_INFINITY else min(limit, _WANTED)
