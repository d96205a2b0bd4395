"""Settings files for a local deployment."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from streams.sandbox.ports import LOOPBACK, free_port


def drop_inherited_settings() -> None:
    """Remove Gatecall's variables from this process's environment.

    They outrank a settings file, so a shell set up for production would aim a sandbox at real brokers and travellers.
    """
    for name in list(os.environ):
        if name.upper().startswith("GATECALL_") and name != "GATECALL_SANDBOX_KAFKA":
            del os.environ[name]


def gateway_providers(url: str, **settings: object) -> dict[str, dict[str, object]]:
    """Two accounts, `sms` and `email`, at one gateway."""
    return {channel: {"type": "gateway", "channel": channel, "url": url, **settings} for channel in ("sms", "email")}


def web_settings() -> dict[str, dict[str, object]]:
    """Free ports for the two roles that listen. `intake` and `worker` bind neither, so any number can share them."""
    ingress, console = free_port(), free_port()
    return {
        "ingress": {"port": ingress, "public_url": f"http://{LOOPBACK}:{ingress}"},
        "console": {"port": console},
        "evidence": {"base_url": f"http://{LOOPBACK}:{console}"},
    }


def merged(base: Mapping[str, Any], *overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Later values win, mapping by mapping. None removes a key."""
    result = dict(base)
    for override in overrides:
        for key, value in override.items():
            if value is None:
                result.pop(key, None)
            elif isinstance(value, Mapping):
                result[key] = merged(result.get(key, {}), value)
            else:
                result[key] = value
    return result


def write_config(path: Path, values: Mapping[str, Any]) -> Path:
    """Only its owner can read the file, since it holds keys."""
    path.touch(mode=0o600)
    path.write_text(yaml.safe_dump(dict(values), sort_keys=False), encoding="utf-8")
    return path
