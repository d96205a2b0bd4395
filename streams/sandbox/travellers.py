"""Made-up travellers, each with a phone and an address that belong to nobody."""

from functools import cache

import phonenumbers
from phonenumbers import PhoneNumberType

_NUMBERS_PER_AREA = 100


def traveller(number: int) -> dict[str, str]:
    """A contact who has consented to texts. No two numbers, up to 70,000, share a phone or an address."""
    area, line = divmod(number, _NUMBERS_PER_AREA)
    return {
        "contact_id": "1",
        "phone": f"+1{_area_codes()[area]}55501{line:02}",
        "email": f"traveller{number}@example.com",
        "sms_consent": "booking",
    }


@cache
def _area_codes() -> list[int]:
    """North America keeps 555-0100 to 555-0199 for fiction. Areas in use come first, then those not yet given out."""
    kinds = {area: phonenumbers.number_type(phonenumbers.parse(f"+1{area}5550100")) for area in range(200, 1000)}
    textable = (PhoneNumberType.FIXED_LINE_OR_MOBILE, PhoneNumberType.UNKNOWN)
    return [area for wanted in textable for area, kind in kinds.items() if kind == wanted]
