from types import SimpleNamespace

from schemas.registry import Registry, RegistrySettings
from streams.admission import Admission, open_change
from streams.dead_letters import Source, read_dead_letter
from streams.evidence.keyring import Keyring
from streams.evidence.settings import KeySettings, generate_keys
from streams.topics import Topics
from tests.contracts.events import PRIVATE

SOURCE = Source("upstream", 3, 41)


class Intake:
    """Admission with no broker behind it."""

    def __init__(self, registry):
        self.topics = Topics("gatecall", 4)
        self.keyring = Keyring(KeySettings(**generate_keys()))
        self.registry = Registry(RegistrySettings(url=registry)) if isinstance(registry, str) else registry
        self.admission = Admission(SimpleNamespace(topics=self.topics), self.keyring, self.registry)

    async def admit(self, value, headers=None, key=None):
        record = await self.admission.admit(SOURCE, key, value, headers)
        assert not [secret for secret in PRIVATE if secret in repr(record)]
        return record

    async def event(self, value, headers=None):
        record = await self.admit(value, headers)
        assert record.topic == self.topics.changes, record.value
        return open_change(self.keyring, record.value)

    async def reason(self, value, headers=None):
        record = await self.admit(value, headers)
        assert record.topic == self.topics.dead_letters
        return read_dead_letter(record.value).reason

    async def aclose(self):
        await self.registry.aclose()


class KnownSchemas:
    """A registry with no server, for tests that read thousands of records."""

    def __init__(self, *texts):
        self.texts = texts

    async def schema_texts(self, schema_id):
        return [self.texts[int(schema_id) % len(self.texts)]]
