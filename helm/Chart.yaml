apiVersion: v2
name: gatecall
description: Tells travellers about itinerary changes by SMS, falls back to email, and keeps the evidence.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
