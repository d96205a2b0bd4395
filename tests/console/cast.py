"""A few travellers whose stories the console's tests know by heart."""

from tests.console.stage import change, person

ANN, BEN, LATE, LOST, ODD, LEAVER = person(1), person(2, "c2"), person(3), person(4), person(5, "=1+1"), person(6)
ODD_ID = "=cmd|a/b?c#d%2F{é}<script>alert(1)</script>"
BOOKING = "K7QX2M"
PERSONAL = [BOOKING, "is cancelled", *(who[key] for who in (ANN, BEN, LATE, LOST, ODD) for key in ("phone", "email"))]


def play(stage, now):
    at = round(now) - 300
    stage.fates[LATE["phone"]] = "silent"
    for who in LOST, ODD:
        stage.fates[who["phone"]] = stage.fates[who["email"]] = "reject"
    stage.announce(change("family", at, ANN, BEN, booking_reference=BOOKING))
    stage.announce(change("family", at + 5, ANN, BEN, booking_reference=BOOKING))
    stage.announce(change("late", at, LATE))
    stage.announce(change("lost", at, LOST, flight="DL7", booking_reference="LOST99"))
    stage.announce(change(ODD_ID, at + 1, ODD, flight="DL7"))
    stage.announce(change("leaver", at, LEAVER, person(7, "c2"), flight="AA20"))
    return stage.run(now)
