# How a sentence names its flight. Phrases see these as `name`, and with the date as `dated`.
names:
  flight: "Flight {{ flight.code }} {{ flight.route }}"
  dated: "Flight {{ flight.code }} {{ flight.route }} on {{ flight.departure.day }}"
  again: "{{ flight.code }}"  # The sentence before was about the same flight.
  unknown: "One of your flights"  # No event has described the segment.

# Plain text, for the layouts.
words:
  as_of: "As of"
  booking: "Booking:"
  action: "Details:"
  acknowledge: "I have seen this"
  acknowledge_short: "Confirm receipt:"
  unsubscribe: "Unsubscribe from offers"
  more_changes: "and more changes"
  left_out: "More has changed: please check your booking."
  operational_footer: "This is a service message about your trip. Times are local to the airport, unless marked UTC."
  marketing_footer: "This is a marketing message. You will get updates about your trips even if you unsubscribe."

# For each kind: a title, which is the subject and stands in for the text in a crowded SMS; the text; advice, for
# email; and a label, which `other` uses when the event gives no new value.
changes:
  cancelled:
    title: "{{ tag }}: cancelled"
    text: "{{ name }}{% if flight %} on {{ flight.departure }}{% endif %} is cancelled."
    advice: "We are sorry. Please check your booking for other ways to travel before you go to the airport."
  reinstated:
    title: "{{ tag }}: reinstated"
    text: "{{ name }} is reinstated and will operate{% if flight %}, departing {{ flight.departure }}{% endif %}."
    advice: "Please check that your booking shows the flight that you mean to take."
  rebooked:
    title: "{{ tag }}: rebooked{% if new_flight %} on {{ new_flight.code }}, {{ new_flight.departure }}{% endif %}"
    text: >-
      {{ dated }}: you are rebooked on
      {% if new_flight %}{{ new_flight.code }} {{ new_flight.route }}, {{ new_flight.departure }}.
      {%- else %}another flight. Please check your booking.{% endif %}
    advice: "You may need a new boarding pass."
  diverted:
    title: "{{ tag }}: {% if current %}now landing at {{ current }}{% else %}diverted{% endif %}"
    text: >-
      {{ dated }}
      {% if not current %}is diverted.
      {%- elif flight and current == flight.destination %}will now land at {{ current }}.
      {%- else %}is diverted to {{ current }}.{% endif %}
    advice: "If someone is meeting the flight, please let them know."
  departure_time:
    label: "departure time"
    title: "{{ flight.code if flight else tag }}: now departs {{ current }}"
    text: "{{ name }} now departs {{ current }}{% if previous %} (was {{ previous }}){% endif %}."
    advice: "Times can change again. Please check when check-in and boarding close."
  arrival_time:
    label: "arrival time"
    title: "{{ flight.code if flight else tag }}: now arrives {{ current }}"
    text: "{{ name }} now arrives {{ current }}{% if previous %} (was {{ previous }}){% endif %}."
    advice: "Please check any connection or onward travel."
  gate:
    label: "gate"
    title: "{{ tag }}: now gate {{ current }}"
    text: "{{ dated }} now leaves from gate {{ current }}{% if previous %} (was {{ previous }}){% endif %}."
    advice: "Please keep an eye on the airport's screens."
  terminal:
    label: "terminal"
    title: "{{ tag }}: now terminal {{ current }}"
    text: "{{ dated }} now leaves from terminal {{ current }}{% if previous %} (was {{ previous }}){% endif %}."
    advice: "Please allow time to get there and to pass security."
  seat:
    label: "seat"
    title: "{{ tag }}: now seat {{ current }}"
    text: "{{ dated }}: your seat is now {{ current }}{% if previous %} (was {{ previous }}){% endif %}."
    advice: "If you have checked in, you may need a new boarding pass."
  other:
    title: "{{ tag }}: update ({{ label }}{% if current %}: {{ current }}{% endif %})"
    text: "{{ dated }} has an update ({{ label }}{% if current %}: {{ current }}{% endif %}). Please check your booking."

# The same, for marketing.
offers:
  other:
    title: "{{ tag }}: an offer for you"
    text: "{{ dated }}: we have an offer for you ({{ label }}{% if current %}: {{ current }}{% endif %})."
