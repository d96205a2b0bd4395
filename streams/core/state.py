"""What is stored about an itinerary."""

from msgspec import Struct


class Contact(Struct, omit_defaults=True):
    phone: str | None = None
    email: str | None = None


class Notification(Struct, omit_defaults=True):
    id: str
    version: int


class Itinerary(Struct, omit_defaults=True):
    itinerary_id: str
    booking_reference: str | None = None
    contacts: dict[str, Contact] = {}
    notifications: dict[str, Notification] = {}
