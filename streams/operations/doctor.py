"""Checks a deployment's settings against the world. It writes nothing and sends no message."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing

from connectors.base import ProviderSettings
from connectors.catalogue import make_connector
from connectors.vocabulary import Channel
from schemas import contracts
from schemas.registry import Registry, RegistryUnavailable
from streams.admin import subjects
from streams.core.consent import normal_email, normal_phone
from streams.messages.renderer import Renderer
from streams.mistakes import Mistake
from streams.operations.findings import Finding, Level
from streams.operations.kafka_checks import check_kafka
from streams.settings import Settings


async def examine(settings: Settings, timeout: float) -> list[Finding]:
    """Every check, even after a fault. Each remote party has `timeout` seconds to answer."""
    remote = await asyncio.gather(
        asyncio.to_thread(lambda: list(check_kafka(settings, timeout))),
        _schemas(settings, timeout),
        *(_provider(settings, name, provider, timeout) for name, provider in settings.providers.items()),
    )
    local = _channels(settings), _policy(settings), _templates(settings), _canary(settings), _roles(settings)
    return [finding for findings in (*remote, *local) for finding in findings]


async def _schemas(settings: Settings, timeout: float) -> list[Finding]:
    try:
        async with aclosing(Registry(settings.registry.model_copy(update={"timeout": timeout}))) as registry:
            missing = [
                subject
                for subject, name in subjects(settings).items()
                if await registry.find(subject, contracts.text(name)) is None
            ]
    except RegistryUnavailable as error:
        return [Finding("schemas", Level.FAULT, str(error), "Check the settings under registry, and that it is up.")]
    except OSError:
        return [Finding("schemas", Level.FAULT, "cannot load registry.ca_file", "Give a file of PEM certificates.")]
    if missing:
        return [Finding("schemas", Level.FAULT, f"not registered: {', '.join(missing)}", "Run `gatecall setup`.")]
    return [Finding("schemas", Level.OK, f"registered at {settings.registry.url}")]


async def _provider(settings: Settings, name: str, provider: ProviderSettings, timeout: float) -> list[Finding]:
    check = f"providers.{name}"
    async with aclosing(make_connector(provider)) as connector:
        fault, offers = await connector.check(timeout), connector.capabilities
    if fault:
        findings = [Finding(check, Level.FAULT, fault, f"See {provider.type} in docs/providers.md.")]
    else:
        findings = [Finding(check, Level.OK, f"{provider.type}, no fault found; only the canary proves delivery")]
    if not offers.polling and not (offers.webhooks and settings.ingress.public_url):
        detail = "it will report no delivery state, so its messages stay unconfirmed"
        fix = "Set ingress.public_url." if offers.webhooks else "Set up its callbacks, as docs/providers.md describes."
        findings.append(Finding(check, Level.WARNING, detail, fix))
    return findings


def _channels(settings: Settings) -> Iterator[Finding]:
    served = {make_connector(provider).capabilities.channel for provider in settings.providers.values()}
    for channel in Channel:
        if channel not in served:
            detail = f"none sends {channel}, so there is no fallback"
            yield Finding("providers", Level.WARNING, detail, "Add one; `gatecall providers` lists the types.")


def _policy(settings: Settings) -> Iterator[Finding]:
    warnings = settings.policy.warnings()
    for warning in warnings:
        yield Finding("policy", Level.WARNING, warning, "Change it, and try it with `gatecall simulate --config`.")
    if not warnings:
        yield Finding("policy", Level.OK, f"version {settings.policy.version}")


def _templates(settings: Settings) -> Iterator[Finding]:
    try:
        Renderer(settings.messages)
    except Mistake as mistake:
        yield Finding("messages", Level.FAULT, str(mistake), "Mend it, and see the result with `gatecall preview`.")
    else:
        yield Finding("messages", Level.OK, "the templates load")


def _canary(settings: Settings) -> Iterator[Finding]:
    for name, route in settings.canary.routes.items():
        if route.phone and not normal_phone(route.phone.get_secret_value()):
            fix = 'Write it in quotes, with + and the country code: "+12025550142".'
            yield Finding("canary", Level.FAULT, f"canary.routes.{name}.phone is not a possible number", fix)
        if route.email and not normal_email(route.email.get_secret_value()):
            fix = "Give one address, with no display name."
            yield Finding("canary", Level.FAULT, f"canary.routes.{name}.email is not an address", fix)


def _roles(settings: Settings) -> Iterator[Finding]:
    if not settings.console.users:
        detail = "it has no user, so neither it nor the canary and the retention sweep will run"
        yield Finding("console", Level.WARNING, detail, "Add one under console.users.")
    if settings.shadow:
        yield Finding("shadow", Level.WARNING, "nothing is sent", "Set shadow to false once Gatecall has caught up.")
