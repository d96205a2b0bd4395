"""Loopback ports for servers that must be told theirs in advance."""

import random
import socket

LOOPBACK = "127.0.0.1"
# Below the range that systems lend to outgoing connections, so a port is still free when its server restarts.
_RANGE = range(15000, 32000)
_random = random.SystemRandom()
_given: set[int] = set()


def free_port() -> int:
    """A port that nothing listens on, and that this process has not been given before."""
    while True:
        port = _random.choice(_RANGE)
        if port in _given:
            continue
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError:
                continue
        _given.add(port)
        return port
