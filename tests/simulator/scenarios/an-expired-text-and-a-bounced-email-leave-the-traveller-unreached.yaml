title: An expired text and a bounced email leave the traveller unreached
start: '2027-03-01T19:00:00+00:00'
jitter: false
sms:
  requests:
  - answer: 202
    receipts:
    - - 25
      - expired
email:
  requests:
  - answer: 202
    receipts:
    - - 45
      - failed
inputs:
- at: 0
  event:
    event_id: event-1
    itinerary_id: IT-1
    itinerary_version: 4
    occurred_at: '2027-03-01T19:00:00+00:00'
    segments:
    - segment_id: S1
      carrier: UA
      flight_number: '1018'
      origin: JFK
      destination: LAX
      departure: '2027-03-01T22:00:00+00:00'
    - segment_id: S2
      carrier: UA
      flight_number: '2207'
      origin: LAX
      destination: JFK
      departure: '2027-03-06T19:00:00+00:00'
    - segment_id: S3
      carrier: UA
      flight_number: '3344'
      origin: JFK
      destination: LAX
      departure: '2027-03-02T02:00:00+00:00'
    changes:
    - segment_id: S1
      kind: cancelled
    contacts:
    - contact_id: ana
      phone: '+12025550101'
      email: ana@example.com
      locale: en-US
      sms_consent: booking_form
