"""A real `Keeper` and core over a partition that lives in a dictionary."""

from types import SimpleNamespace

from connectors.catalogue import make_connector
from streams.agents.keeper import Tools
from streams.agents.rows import Rows
from streams.agents.surroundings import Surroundings
from streams.evidence.keyring import Keyring
from streams.evidence.recorder import Recorder
from streams.runtime.progress import Progress
from streams.sandbox.config import gateway_providers
from streams.settings import Settings


class MemoryPartition:
    """Everything written is committed at once."""

    number, open, full = 0, True, False

    def __init__(self, rows=()):
        self.rows, self.records, self.progress = dict(rows), [], Progress()
        self.get = self.rows.get
        self.table = SimpleNamespace(scan=self._scan)

    def _scan(self, prefix, after=b""):
        return [(key, row) for key, row in sorted(self.rows.items()) if key.startswith(prefix) and key > after]

    def write(self, rows, records=()):
        self.records += records
        self.rows.update(rows)
        for key in [key for key, row in rows.items() if row is None]:
            del self.rows[key]

    def follow(self, follower, share=0):
        follower(True)

    def press(self): ...

    async def room(self): ...


def make_tools(keys):
    nowhere = {"kafka": {"bootstrap": "127.0.0.1:1"}, "registry": {"url": "http://127.0.0.1:1"}}
    settings = Settings(**nowhere, keys=keys, providers=gateway_providers("http://127.0.0.1:1"), partitions=1)
    keyring, topics = Keyring(settings.keys), settings.topics
    offers = {name: make_connector(account).capabilities for name, account in settings.providers.items()}
    recorder = Recorder(settings, keyring, {topics.audit: 1, topics.outcomes: 2, topics.keys: 3})
    return Tools(topics, keyring, Rows(keyring), recorder, Surroundings(settings, keyring, offers))
