"""A share on an SMB 2 or 3 server, for `RemoteTree`.

`dialer` logs in. `connection` lists and reads with the requests in `messages`, which `channel` keeps in
flight and `protection` signs or encrypts. `share_permissions` and `watch` each do one more job with them.
"""
