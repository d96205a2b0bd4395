# The least that runs. The Secret `gatecall` holds what `gatecall init` wrote.
config:
  kafka:
    bootstrap: kafka:9092
  registry:
    url: http://schema-registry:8081
  providers:
    sms: {type: gateway, channel: sms, url: "http://gateway:8025"}
    email: {type: gateway, channel: email, url: "http://gateway:8025"}
  console:
    users:
      admin: {role: auditor}
