"""Who is looking, reduced to what they may see."""

from msgspec import Struct

EVERYONE, INTRANET, USERS, ADMINS = "everyone", "intranet", "users", "admins"


class Viewer(Struct, frozen=True):
    audiences: frozenset[str] = frozenset({EVERYONE})
    """The audiences and groups that this viewer belongs to."""
    copies: bool = False
    """May read stored text even from outside."""
    previewing: int = 0
    """The id of a source to show as if it were open to everyone."""

    @property
    def is_admin(self) -> bool:
        return ADMINS in self.audiences

    def may_see(self, audience: str) -> bool:
        """`audience` is a source's: one name, or groups with commas between them."""
        return self.is_admin or not self.audiences.isdisjoint(audience.split(","))


OUTSIDER = Viewer()
INSIDER = Viewer(frozenset({EVERYONE, INTRANET}))
ADMINISTRATOR = Viewer(frozenset({EVERYONE, INTRANET, USERS, ADMINS}))


def is_narrower_audience(audience: str, than: str) -> bool:
    """Whether an entry for `audience` would be opened further by being shown to the audience `than`."""
    return audience not in (than, EVERYONE) and (audience != INTRANET or than == EVERYONE)
