# What each file in scenarios/ must lead to. `requests` is all of them: one that nobody expected fails the test.
a-cancellation-overtaken-by-a-seat-change-is-still-sent:
  requests: [ana@example.com @0, +12025550101 @10]
  says:
    +12025550101 @10: [cancel]
a-carrier-rejection-leads-to-email:
  fallback: [sms_rejected]
  outcomes: {4/ana: reached}
  requests: [+12025550101 @0, ana@example.com @20]
a-contact-added-later-hears-of-the-standing-cancellation:
  requests: [+12025550101 @0, ana@example.com @300, +12025550102 @300]
  says:
    +12025550102 @300: [cancel]
a-delivered-text-needs-no-email:
  outcomes: {4/ana: reached}
  requests: [+12025550101 @0]
  says:
    +12025550101 @0: [cancel, '1018']
  sms_polls: [5]
a-failure-after-a-delivery-receipt-still-leads-to-email:
  fallback: [sms_rejected]
  requests: [+12025550101 @0, ana@example.com @70]
a-flapping-gate-is-held-back-and-only-the-latest-goes-out:
  requests: [+12025550101 @0, +12025550101 @20, +12025550101 @140]
  says:
    +12025550101 @140: [E5]
a-gate-that-changes-back-before-anything-left-sends-nothing:
  requests: [+12025550101 @0]
a-gate-that-changes-back-is-corrected-if-the-first-text-may-have-left:
  outcomes: {2/ana: superseded, 3/ana: reached}
  requests: [+12025550101 @0, +12025550101 @20]
  says:
    +12025550101 @20: [A1]
a-later-seat-change-does-not-stop-a-cancellation-s-retries:
  requests: [+12025550101 @0, ana@example.com @5, +12025550101 @20]
  says:
    ana@example.com @5: [14C]
a-provider-that-deduplicates-is-retried-with-one-key:
  fallback: [sms_deadline]
  keys: 2
  requests: [+12025550101 @0, +12025550101 @30, ana@example.com @45, +12025550101 @120]
a-provider-that-does-not-deduplicate-is-not-retried-after-a-timeout:
  fallback: [sms_outcome_unknown]
  requests: [+12025550101 @0, ana@example.com @10]
a-rebooking-replaces-an-unsent-cancellation:
  requests: [+12025550101 @0, +12025550101 @10]
  says:
    +12025550101 @10: ['3344']
a-reinstatement-carries-the-gate-that-changed-meanwhile:
  requests: [+12025550101 @0, +12025550101 @120]
  says:
    +12025550101 @120: [B2]
a-rejection-minutes-after-acceptance-finds-the-email-already-sent:
  fallback: [sms_deadline]
  requests: [+12025550101 @0, ana@example.com @45]
a-request-that-never-left-is-retried:
  keys: 1
  requests: [+12025550101 @0, +12025550101 @30]
a-shared-phone-gets-one-text-and-each-contact-their-own-email:
  fallback: [sms_rejected]
  requests: [+12025550101 @0, ana@example.com @20, ben@example.com @20]
a-stale-event-can-show-that-a-small-delay-is-a-large-one:
  requests: [ana@example.com @0, +12025550101 @10]
  says:
    +12025550101 @10: ['19:10|7:10']
a-stream-of-updates-cannot-postpone-the-fallback:
  fallback: [sms_deadline]
  requests: [+12025550101 @0, +12025550101 @30, ana@example.com @45]
  says:
    ana@example.com @45: [C3]
a-wait-past-the-closing-gate-becomes-an-email:
  fallback: [sms_throttled]
  requests: [+12025550101 @0, ana@example.com @0]
acceptance-alone-is-not-delivery:
  fallback: [sms_deadline]
  outcomes: {4/ana: unconfirmed}
  requests: [+12025550101 @0, ana@example.com @45]
an-acknowledgement-prevents-the-fallback:
  outcomes: {4/ana: reached}
  requests: [+12025550101 @0]
an-expired-text-and-a-bounced-email-leave-the-traveller-unreached:
  fallback: [sms_expired]
  outcomes: {4/ana: unreached}
  requests: [+12025550101 @0, ana@example.com @25]
an-invalid-destination-goes-straight-to-email:
  fallback: [sms_invalid_destination]
  requests: [+12025550101 @0, ana@example.com @0]
an-old-gate-never-follows-a-newer-one:
  requests: [+12025550101 @0]
  says:
    +12025550101 @0: [C3]
at-one-version-the-first-value-stands-and-other-facts-still-count:
  keys: 2
  requests: [+12025550101 @0, +12025550101 @20]
  says:
    +12025550101 @20: [cancel]
at-ten-past-two-at-night-only-urgent-news-is-texted:
  requests: [+12025550101 @0, ana@example.com @60, ana@example.com @120, +12025550101 @21000]
bad-credentials-do-not-blame-the-number:
  fallback: [sms_provider_error]
  requests: [+12025550101 @0, ana@example.com @0]
each-contact-s-trouble-stays-their-own:
  fallback: [sms_not_capable, sms_no_destination, sms_invalid_destination, sms_no_consent]
  outcomes: {4/a: reached, 4/d: reached, 4/e: unreached}
  requests: [a@example.com @0, b@example.com @0, c@example.com @0, +61491570157 @0, f@example.com @0]
marketing-needs-its-own-consent-and-is-never-texted:
  requests: [ben@example.com @0]
old-events-are-judged-by-usefulness-and-not-by-age:
  requests: [+12025550101 @10]
polling-goes-on-after-the-fallback:
  fallback: [sms_deadline]
  requests: [+12025550101 @0, ana@example.com @45]
  sms_polls: [5, 15, 35, 75, 155]
repeated-events-and-receipts-send-nothing-more:
  outcomes: {4/ana: reached}
  requests: [+12025550101 @0]
retry-after-is-honoured-in-seconds-and-as-a-date:
  requests: [+12025550101 @0, +12025550101 @20, +12025550101 @40]
stop-ends-retries-and-holds-on-other-itineraries:
  fallback: [sms_opted_out]
  requests: [+12025550101 @0, ana@example.com @10, ana@example.com @600]
twenty-minutes-across-the-spring-clock-change-is-a-small-delay:
  requests: [ana@example.com @0]
  says:
    ana@example.com @0: ['3:05']
two-small-delays-add-up-to-an-urgent-one:
  requests: [ana@example.com @0, +12025550101 @600]
  says:
    +12025550101 @600: ['17:30|5:30']
