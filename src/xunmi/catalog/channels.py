"""The channels of alerts, with what each has been told."""

from msgspec.structs import replace

from xunmi.catalog.packing import pack, unpack
from xunmi.catalog.secrets import StoreWithSecrets
from xunmi.model.alerts import Channel, ChannelSecrets, ChannelSettings, Delivery


class Channels(StoreWithSecrets):
    def all(self) -> list[Channel]:
        rows = self._database.rows("SELECT id, settings, delivery FROM channels ORDER BY id")
        return [Channel(id, unpack(own, ChannelSettings), unpack(told, Delivery)) for id, own, told in rows]

    def secrets(self, channel: Channel) -> ChannelSecrets | None:
        """None if their key is lost, or the channel has been changed since it was read."""
        sql = "SELECT secrets FROM channels WHERE id = ? AND settings = ?"
        sealed = self._database.value(sql, (channel.id, pack(channel.settings)))
        plain = sealed and self._secret_store.unseal(sealed)
        return unpack(plain, ChannelSecrets) if plain else None

    def save(self, settings: ChannelSettings, secrets: ChannelSecrets) -> None:
        """Adds it, or replaces the one with its name. That keeps what it was told, and is tried at once."""
        sql = """INSERT INTO channels (name, settings, secrets, delivery) VALUES (?, ?, ?, '{}')
                 ON CONFLICT (name) DO UPDATE SET settings = excluded.settings, secrets = excluded.secrets
                 RETURNING id"""
        with self._database.transaction():
            sealed = self._secret_store.seal(pack(secrets))
            id = self._database.number(sql, (settings.name, pack(settings), sealed))
            self.note(id, failures=0, problem=None)

    def note(self, id: int, **changes: object) -> None:
        """Change some fields of its `Delivery`."""
        with self._database.transaction("channels"):
            if packed := self._database.value("SELECT delivery FROM channels WHERE id = ?", (id,)):
                delivery = replace(unpack(packed, Delivery), **changes)
                self._database.change("UPDATE channels SET delivery = ? WHERE id = ?", (pack(delivery), id))

    def remove(self, id: int) -> None:
        self._database.change("DELETE FROM channels WHERE id = ?", (id,))
