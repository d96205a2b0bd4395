"""The parts that `gatecall run` can start, together or apart."""

from enum import StrEnum


class Role(StrEnum):
    INTAKE = "intake"
    WORKER = "worker"
    INGRESS = "ingress"
    CONSOLE = "console"
