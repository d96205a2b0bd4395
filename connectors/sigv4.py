"""Signs requests to AWS with botocore. Its HTTP client, which retries by itself, is not used."""

import asyncio
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from connectors.exchange import NoResponse
from connectors.vocabulary import Verdict

if TYPE_CHECKING:
    from botocore.auth import SigV4Auth
    from botocore.credentials import Credentials

# botocore renews temporary credentials at least ten minutes before they end.
RECHECK_AFTER = 60.0


class Signer:
    def __init__(self, service: str, region: str, keys: tuple[str, str, str | None] | None) -> None:
        """`keys` are the id, the secret and any session token. Without them, the AWS default chain is asked."""
        self._service, self._region, self._keys = service, region, keys
        self._credentials: Credentials | None = None
        self._auth: asyncio.Future[SigV4Auth | None] | None = None
        self._recheck_at = 0.0

    async def sign(self, method: str, url: str, body: bytes, timeout: float) -> Mapping[str, str]:
        """The headers that authenticate a request. Raises `NoResponse` if there are no credentials in time."""
        if self._auth is None or (self._auth.done() and time.monotonic() >= self._recheck_at):
            self._auth = asyncio.ensure_future(asyncio.to_thread(self._find))
        try:
            async with asyncio.timeout(timeout):
                auth = await asyncio.shield(self._auth)
        except TimeoutError:
            raise NoResponse(Verdict.NEVER_LEFT, "timeout") from None
        if auth is None:
            raise NoResponse(Verdict.REFUSED, "no_credentials", account_fault=True)

        from botocore.awsrequest import AWSRequest

        request = AWSRequest(method, url, data=body)
        auth.add_auth(request)
        return dict(request.headers.items())

    def _find(self) -> "SigV4Auth | None":
        """Blocks: botocore is slow to import, and its default chain can read files and call AWS."""
        from botocore.auth import SigV4Auth
        from botocore.credentials import Credentials
        from botocore.session import Session

        try:
            if self._credentials is None:
                self._credentials = Credentials(*self._keys) if self._keys else Session().get_credentials()
            frozen = self._credentials and self._credentials.get_frozen_credentials()
        except Exception:
            return None
        if not frozen:
            return None
        self._recheck_at = time.monotonic() + RECHECK_AFTER
        return SigV4Auth(frozen, self._service, self._region)
