# Model-written. en.yaml explains the keys.
names:
  flight: "Flug {{ flight.code }} {{ flight.route }}"
  dated: "Flug {{ flight.code }} {{ flight.route }} am {{ flight.departure.day }}"
  again: "{{ flight.code }}"
  unknown: "Einer Ihrer Flüge"

words:
  as_of: "Stand:"
  booking: "Buchung:"
  action: "Details:"
  acknowledge: "Ich habe das gelesen"
  acknowledge_short: "Erhalt bestätigen:"
  unsubscribe: "Angebote abbestellen"
  more_changes: "und weitere Änderungen"
  left_out: "Es gibt weitere Änderungen: Bitte prüfen Sie Ihre Buchung."
  operational_footer: "Dies ist eine Servicenachricht zu Ihrer Reise. Es gilt die Ortszeit des Flughafens, sofern nicht UTC angegeben ist."
  marketing_footer: "Dies ist eine Werbenachricht. Hinweise zu Ihren Reisen erhalten Sie auch nach einer Abmeldung."

changes:
  cancelled:
    title: "{{ tag }}: annulliert"
    text: "{{ name }}{% if flight %} am {{ flight.departure }}{% endif %} wurde annulliert."
    advice: "Das tut uns leid. Bitte prüfen Sie in Ihrer Buchung andere Reisemöglichkeiten, bevor Sie zum Flughafen fahren."
  reinstated:
    title: "{{ tag }}: findet doch statt"
    text: "{{ name }} findet doch statt{% if flight %}, Abflug am {{ flight.departure }}{% endif %}."
    advice: "Bitte prüfen Sie, ob Ihre Buchung den Flug zeigt, den Sie nehmen möchten."
  rebooked:
    title: "{{ tag }}: umgebucht{% if new_flight %} auf {{ new_flight.code }}, {{ new_flight.departure }}{% endif %}"
    text: >-
      {{ dated }}: Sie wurden umgebucht
      {%- if new_flight %} auf {{ new_flight.code }} {{ new_flight.route }}, {{ new_flight.departure }}.
      {%- else %}. Bitte prüfen Sie Ihre Buchung.{% endif %}
    advice: "Möglicherweise brauchen Sie eine neue Bordkarte."
  diverted:
    title: "{{ tag }}: {% if current %}landet jetzt in {{ current }}{% else %}umgeleitet{% endif %}"
    text: >-
      {{ dated }}
      {% if not current %}wird umgeleitet.
      {%- elif flight and current == flight.destination %}landet jetzt in {{ current }}.
      {%- else %}wird nach {{ current }} umgeleitet.{% endif %}
    advice: "Falls jemand auf den Flug wartet, geben Sie bitte Bescheid."
  departure_time:
    label: "Abflugzeit"
    title: "{{ flight.code if flight else tag }}: neuer Abflug {{ current }}"
    text: "{{ name }} startet jetzt am {{ current }}{% if previous %} (statt {{ previous }}){% endif %}."
    advice: "Die Zeit kann sich erneut ändern. Bitte prüfen Sie, wann Check-in und Boarding enden."
  arrival_time:
    label: "Ankunftszeit"
    title: "{{ flight.code if flight else tag }}: neue Ankunft {{ current }}"
    text: "{{ name }} landet jetzt am {{ current }}{% if previous %} (statt {{ previous }}){% endif %}."
    advice: "Bitte prüfen Sie Ihre Anschlüsse und Ihre Weiterreise."
  gate:
    label: "Gate"
    title: "{{ tag }}: neues Gate {{ current }}"
    text: "{{ dated }} startet jetzt von Gate {{ current }}{% if previous %} (statt {{ previous }}){% endif %}."
    advice: "Bitte achten Sie auf die Anzeigen am Flughafen."
  terminal:
    label: "Terminal"
    title: "{{ tag }}: neues Terminal {{ current }}"
    text: "{{ dated }} startet jetzt von Terminal {{ current }}{% if previous %} (statt {{ previous }}){% endif %}."
    advice: "Bitte planen Sie Zeit für den Weg und die Sicherheitskontrolle ein."
  seat:
    label: "Sitzplatz"
    title: "{{ tag }}: neuer Sitzplatz {{ current }}"
    text: "{{ dated }}: Ihr Sitzplatz ist jetzt {{ current }}{% if previous %} (statt {{ previous }}){% endif %}."
    advice: "Wenn Sie schon eingecheckt haben, brauchen Sie möglicherweise eine neue Bordkarte."
  other:
    title: "{{ tag }}: Änderung ({{ label }}{% if current %}: {{ current }}{% endif %})"
    text: "{{ dated }}: Änderung ({{ label }}{% if current %}: {{ current }}{% endif %}). Bitte prüfen Sie Ihre Buchung."

offers:
  other:
    title: "{{ tag }}: ein Angebot für Sie"
    text: "{{ dated }}: Wir haben ein Angebot für Sie ({{ label }}{% if current %}: {{ current }}{% endif %})."
