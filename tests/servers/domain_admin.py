"""Makes many changes to the test domain at once. It runs on Debian's Python, which has Samba's bindings.

Its arguments are the domain's smb.conf and the password of all users. It reads a JSON object with any of:
`users` and `groups` to add; `members` and `primary`, as pairs of a group and a member; `remove`, names of
either; and `descriptors`, each a host, a share, a path and a descriptor in hex. It prints the new SIDs.
"""

import json
import sys

from samba import credentials, param
from samba.auth import system_session
from samba.dcerpc import security
from samba.ndr import ndr_unpack
from samba.samba3 import libsmb_samba_internal as libsmb
from samba.samba3 import param as s3param
from samba.samdb import SamDB

OWNER_GROUP_AND_PROTECTED_DACL = 0x8000_0007


def change_directory(settings, password, order):
    database = SamDB(session_info=system_session(), lp=settings)

    def record(name):
        return database.search(expression=f"(sAMAccountName={name})", attrs=["objectSid"])[0]

    def sid_of(name):
        return str(ndr_unpack(security.dom_sid, record(name)["objectSid"][0]))

    with_sids = [*order.get("users", ()), *order.get("groups", ())]
    for name in order.get("users", ()):
        database.newuser(name, password)
    for name in order.get("groups", ()):
        database.newgroup(name)
    for group, member in order.get("members", ()):
        database.add_remove_group_members(group, [member])
    for group, member in order.get("primary", ()):
        change = (
            f"changetype: modify\nreplace: primaryGroupID\nprimaryGroupID: {sid_of(group).split('-')[-1]}"
        )
        database.modify_ldif(f"dn: {record(member).dn}\n{change}\n")
        database.add_remove_group_members("Domain Users", [member], add_members_operation=False)
    for name in order.get("remove", ()):
        database.delete(record(name).dn)
    return {name: sid_of(name) for name in (*with_sids, "Domain Admins", "Domain Users")}


def set_descriptors(settings, password, descriptors):
    login, connections = credentials.Credentials(), {}
    login.guess(settings)
    login.set_username("Administrator")
    login.set_password(password)
    login.set_kerberos_state(credentials.DONT_USE_KERBEROS)
    for host, share, path, packed in descriptors:
        if (host, share) not in connections:
            (file_settings := s3param.get_context()).load(settings.configfile)
            connections[host, share] = libsmb.Conn(host, share, file_settings, login)
        descriptor = ndr_unpack(security.descriptor, bytes.fromhex(packed))
        connections[host, share].set_acl(path.replace("/", "\\"), descriptor, OWNER_GROUP_AND_PROTECTED_DACL)


if __name__ == "__main__":
    (settings := param.LoadParm()).load(sys.argv[1])
    order = json.load(sys.stdin)
    set_descriptors(settings, sys.argv[2], order.pop("descriptors", ()))
    json.dump(change_directory(settings, sys.argv[2], order) if order else {}, sys.stdout)
