asyncapi: 3.0.0
info:
  title: Gatecall
  version: 0.1.0
  description: >-
    The topics that other teams write or read. Addresses are the defaults: `upstream_topics` and `prefix` change them.
    Every other topic under the prefix is private to Gatecall. Read with isolation.level=read_committed.

channels:
  itineraryChanged:
    address: itinerary.changed
    description: Owned by upstream, with any key and any partitioning.
    messages:
      itineraryChanged:
        contentType: application/vnd.apache.avro+binary
        summary: Avro in either of Confluent's framings. JSON with the same fields is accepted too. Up to 1 MiB.
        headers:
          $ref: "#/components/schemas/traceHeaders"
        payload:
          schemaFormat: application/vnd.apache.avro;version=1.9.0
          schema:
            $ref: ./itinerary_changed.avsc
  audit:
    address: gatecall.audit
    description: Compacted, but every key is unique, so no record is lost. An itinerary stays on one partition.
    messages:
      evidence:
        contentType: application/vnd.apache.avro+binary
        summary: One step, in Confluent's framing.
        headers:
          $ref: "#/components/schemas/traceHeaders"
        payload:
          schemaFormat: application/vnd.apache.avro;version=1.9.0
          schema:
            $ref: ./evidence.avsc
  outcomes:
    address: gatecall.outcomes
    description: Compacted, and keyed by notification id.
    messages:
      outcome:
        contentType: application/vnd.apache.avro+binary
        summary: A notification's latest state, in Confluent's framing.
        headers:
          $ref: "#/components/schemas/traceHeaders"
        payload:
          schemaFormat: application/vnd.apache.avro;version=1.9.0
          schema:
            $ref: ./outcome.avsc
  deadLetters:
    address: gatecall.dead-letters
    description: Keyed by the source, as TOPIC:PARTITION:OFFSET. After a crash, a letter can appear twice.
    messages:
      deadLetter:
        contentType: application/json
        summary: A record that could not be used.
        payload:
          $ref: "#/components/schemas/deadLetter"

operations:
  takeChanges:
    action: receive
    channel:
      $ref: "#/channels/itineraryChanged"
  recordEvidence:
    action: send
    channel:
      $ref: "#/channels/audit"
  reportOutcomes:
    action: send
    channel:
      $ref: "#/channels/outcomes"
  reportDeadLetters:
    action: send
    channel:
      $ref: "#/channels/deadLetters"

components:
  schemas:
    traceHeaders:
      type: object
      properties:
        traceparent:
          type: string
          description: W3C trace context, carried from an event to the records that it directly causes.
    deadLetter:
      type: object
      required: [source, reason, recorded_at, sealed]
      properties:
        source:
          type: object
          required: [topic, partition, offset]
          properties:
            topic:
              type: string
              description: The record's topic, or `timer` if no record caused the letter.
            partition:
              type: integer
            offset:
              type: integer
        reason:
          type: string
          maxLength: 1000
          description: The cause, for people. It names fields and quotes no value.
        recorded_at:
          type: string
          format: date-time
        sealed:
          type: [string, "null"]
          contentEncoding: base64
          description: The record's key, value and headers, encrypted. Null if they came to more than 5 MiB.
