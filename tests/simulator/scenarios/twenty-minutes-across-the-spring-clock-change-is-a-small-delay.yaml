title: Twenty minutes across the spring clock change is a small delay
start: '2027-03-14T04:45:00+00:00'
jitter: false
inputs:
- at: 0
  event:
    event_id: event-1
    itinerary_id: IT-1
    itinerary_version: 4
    occurred_at: '2027-03-14T04:45:00+00:00'
    segments:
    - segment_id: S1
      carrier: UA
      flight_number: '1018'
      origin: JFK
      destination: LAX
      departure: '2027-03-14T07:05:00+00:00'
    - segment_id: S2
      carrier: UA
      flight_number: '2207'
      origin: LAX
      destination: JFK
      departure: '2027-03-19T04:45:00+00:00'
    - segment_id: S3
      carrier: UA
      flight_number: '3344'
      origin: JFK
      destination: LAX
      departure: '2027-03-14T11:45:00+00:00'
    changes:
    - segment_id: S1
      kind: departure_time
      previous: '2027-03-14T06:45:00+00:00'
      current: '2027-03-14T07:05:00+00:00'
    contacts:
    - contact_id: ana
      phone: '+12025550101'
      email: ana@example.com
      locale: en-US
      sms_consent: booking_form
