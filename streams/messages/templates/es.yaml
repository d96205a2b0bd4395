# Model-written. en.yaml explains the keys.
names:
  flight: "El vuelo {{ flight.code }} {{ flight.route }}"
  dated: "El vuelo {{ flight.code }} {{ flight.route }} del {{ flight.departure.day }}"
  again: "El {{ flight.code }}"
  unknown: "Uno de sus vuelos"

words:
  as_of: "Datos del"
  booking: "Reserva:"
  action: "Detalles:"
  acknowledge: "He visto este aviso"
  acknowledge_short: "Confirme la lectura:"
  unsubscribe: "Dejar de recibir ofertas"
  more_changes: "y otros cambios"
  left_out: "Hay otros cambios: consulte su reserva."
  operational_footer: "Este es un aviso de servicio sobre su viaje. Las horas son las del aeropuerto, salvo que se indique UTC."
  marketing_footer: "Este es un mensaje comercial. Aunque se dé de baja, seguirá recibiendo los avisos sobre sus viajes."

changes:
  cancelled:
    title: "{{ tag }}: cancelado"
    text: "{{ name }}{% if flight %} del {{ flight.departure }}{% endif %} ha sido cancelado."
    advice: "Lo sentimos. Antes de ir al aeropuerto, consulte en su reserva otras opciones de viaje."
  reinstated:
    title: "{{ tag }}: restablecido"
    text: "{{ name }} ha sido restablecido{% if flight %} y sale el {{ flight.departure }}{% endif %}."
    advice: "Compruebe que en su reserva figura el vuelo que desea tomar."
  rebooked:
    title: "{{ tag }}: cambio de vuelo{% if new_flight %} al {{ new_flight.code }}, {{ new_flight.departure }}{% endif %}"
    text: >-
      {{ dated }} se sustituye en su reserva por
      {% if new_flight %}el {{ new_flight.code }} {{ new_flight.route }}, {{ new_flight.departure }}.
      {%- else %}otro vuelo. Consulte los detalles.{% endif %}
    advice: "Es posible que necesite una nueva tarjeta de embarque."
  diverted:
    title: "{{ tag }}: {% if current %}ahora aterriza en {{ current }}{% else %}desviado{% endif %}"
    text: >-
      {{ dated }}
      {% if not current %}ha sido desviado.
      {%- elif flight and current == flight.destination %}ahora aterriza en {{ current }}.
      {%- else %}ha sido desviado a {{ current }}.{% endif %}
    advice: "Si alguien espera el vuelo, avísele."
  departure_time:
    label: "hora de salida"
    title: "{{ flight.code if flight else tag }}: ahora sale el {{ current }}"
    text: "{{ name }} ahora sale el {{ current }}{% if previous %} (antes: {{ previous }}){% endif %}."
    advice: "El horario puede volver a cambiar. Compruebe cuándo cierran la facturación y el embarque."
  arrival_time:
    label: "hora de llegada"
    title: "{{ flight.code if flight else tag }}: ahora llega el {{ current }}"
    text: "{{ name }} ahora llega el {{ current }}{% if previous %} (antes: {{ previous }}){% endif %}."
    advice: "Revise sus conexiones y traslados."
  gate:
    label: "puerta"
    title: "{{ tag }}: nueva puerta {{ current }}"
    text: "{{ dated }} ahora sale de la puerta {{ current }}{% if previous %} (antes: {{ previous }}){% endif %}."
    advice: "Preste atención a las pantallas del aeropuerto."
  terminal:
    label: "terminal"
    title: "{{ tag }}: nueva terminal {{ current }}"
    text: "{{ dated }} ahora sale de la terminal {{ current }}{% if previous %} (antes: {{ previous }}){% endif %}."
    advice: "Calcule tiempo para llegar y pasar el control de seguridad."
  seat:
    label: "asiento"
    title: "{{ tag }}: nuevo asiento {{ current }}"
    text: "{{ dated }}: su asiento es ahora el {{ current }}{% if previous %} (antes: {{ previous }}){% endif %}."
    advice: "Si ya ha facturado, es posible que necesite una nueva tarjeta de embarque."
  other:
    title: "{{ tag }}: novedad ({{ label }}{% if current %}: {{ current }}{% endif %})"
    text: "{{ dated }} tiene una novedad ({{ label }}{% if current %}: {{ current }}{% endif %}). Consulte su reserva."

offers:
  other:
    title: "{{ tag }}: una oferta para usted"
    text: "{{ dated }}: tenemos una oferta para usted ({{ label }}{% if current %}: {{ current }}{% endif %})."
