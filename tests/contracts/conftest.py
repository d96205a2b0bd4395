from contextlib import aclosing

import pytest

from tests.contracts.intake import Intake


@pytest.fixture
async def intake(registry):
    async with aclosing(Intake(registry.url)) as own:
        yield own
