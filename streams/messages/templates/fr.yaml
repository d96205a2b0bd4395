# Model-written. en.yaml explains the keys.
names:
  flight: "Le vol {{ flight.code }} {{ flight.route }}"
  dated: "Le vol {{ flight.code }} {{ flight.route }} du {{ flight.departure.day }}"
  again: "Le {{ flight.code }}"
  unknown: "Un de vos vols"

words:
  as_of: "Situation au"
  booking: "Réservation :"
  action: "Détails :"
  acknowledge: "J'ai lu ce message"
  acknowledge_short: "Confirmez la lecture :"
  unsubscribe: "Ne plus recevoir d'offres"
  more_changes: "et d'autres changements"
  left_out: "Il y a d'autres changements : consultez votre réservation."
  operational_footer: "Ce message de service concerne votre voyage. Les heures sont celles de l'aéroport, sauf mention UTC."
  marketing_footer: "Ceci est un message commercial. Même après désinscription, vous recevrez les informations sur vos voyages."

changes:
  cancelled:
    title: "{{ tag }} : annulé"
    text: "{{ name }}{% if flight %} du {{ flight.departure }}{% endif %} est annulé."
    advice: "Nous en sommes désolés. Avant d'aller à l'aéroport, consultez votre réservation pour voir les autres options."
  reinstated:
    title: "{{ tag }} : rétabli"
    text: "{{ name }} est rétabli{% if flight %} et partira le {{ flight.departure }}{% endif %}."
    advice: "Vérifiez que votre réservation indique bien le vol que vous comptez prendre."
  rebooked:
    title: "{{ tag }} : remplacé{% if new_flight %} par le {{ new_flight.code }}, {{ new_flight.departure }}{% endif %}"
    text: >-
      {{ dated }} est remplacé dans votre réservation par
      {% if new_flight %}le {{ new_flight.code }} {{ new_flight.route }}, {{ new_flight.departure }}.
      {%- else %}un autre vol. Consultez les détails.{% endif %}
    advice: "Une nouvelle carte d'embarquement peut être nécessaire."
  diverted:
    title: "{{ tag }} : {% if current %}atterrira à {{ current }}{% else %}dérouté{% endif %}"
    text: >-
      {{ dated }}
      {% if not current %}est dérouté.
      {%- elif flight and current == flight.destination %}atterrira désormais à {{ current }}.
      {%- else %}est dérouté vers {{ current }}.{% endif %}
    advice: "Si quelqu'un attend ce vol, pensez à le prévenir."
  departure_time:
    label: "heure de départ"
    title: "{{ flight.code if flight else tag }} : départ le {{ current }}"
    text: "{{ name }} partira le {{ current }}{% if previous %} (au lieu de {{ previous }}){% endif %}."
    advice: "L'horaire peut encore changer. Vérifiez les heures limites d'enregistrement et d'embarquement."
  arrival_time:
    label: "heure d'arrivée"
    title: "{{ flight.code if flight else tag }} : arrivée le {{ current }}"
    text: "{{ name }} arrivera le {{ current }}{% if previous %} (au lieu de {{ previous }}){% endif %}."
    advice: "Vérifiez vos correspondances et la suite de votre trajet."
  gate:
    label: "porte"
    title: "{{ tag }} : nouvelle porte {{ current }}"
    text: "{{ dated }} partira de la porte {{ current }}{% if previous %} (au lieu de {{ previous }}){% endif %}."
    advice: "Surveillez les écrans de l'aéroport."
  terminal:
    label: "terminal"
    title: "{{ tag }} : nouveau terminal {{ current }}"
    text: "{{ dated }} partira du terminal {{ current }}{% if previous %} (au lieu de {{ previous }}){% endif %}."
    advice: "Prévoyez le temps de vous y rendre et de passer les contrôles de sûreté."
  seat:
    label: "siège"
    title: "{{ tag }} : nouveau siège {{ current }}"
    text: "{{ dated }} : votre siège est désormais le {{ current }}{% if previous %} (au lieu de {{ previous }}){% endif %}."
    advice: "Si l'enregistrement est déjà fait, une nouvelle carte d'embarquement peut être nécessaire."
  other:
    title: "{{ tag }} : mise à jour ({{ label }}{% if current %} : {{ current }}{% endif %})"
    text: "{{ dated }} : mise à jour ({{ label }}{% if current %} : {{ current }}{% endif %}). Consultez votre réservation."

offers:
  other:
    title: "{{ tag }} : une offre pour vous"
    text: "{{ dated }} : nous avons une offre pour vous ({{ label }}{% if current %} : {{ current }}{% endif %})."
