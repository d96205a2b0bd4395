title: Each contact's trouble stays their own
start: '2027-03-01T19:00:00+00:00'
jitter: false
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
    - contact_id: a
      phone: '+493023125123'
      email: a@example.com
      locale: en-US
      sms_consent: booking_form
    - contact_id: b
      phone: null
      email: b@example.com
      locale: en-US
      sms_consent: booking_form
    - contact_id: c
      phone: 0491 570 156
      email: c@example.com
      locale: en-US
      sms_consent: booking_form
    - contact_id: d
      phone: 0491 570 157
      email: d@example.com
      locale: en-US
      sms_consent: booking_form
      phone_region: AU
    - contact_id: e
      phone: null
      email: null
      locale: en-US
      sms_consent: booking_form
    - contact_id: f
      phone: '+12025550106'
      email: f@example.com
      locale: en-US
      sms_consent: null
