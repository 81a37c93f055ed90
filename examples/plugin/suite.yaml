# yaml-language-server: $schema=../../promptopus/suite/suite.schema.json
name: Replies to customers
description: Uses the provider and the graders of config.py. Needs CO_API_KEY.

providers:
  - {name: command-a, kind: cohere, model: command-a-03-2025}

judge: {provider: cohere, model: command-a-03-2025}

defaults:
  systemPrompt: You answer a shop's customers, kindly and in at most 60 words.
  maxTokens: 200
  graders:
    - {type: word-count, max: 60}
    - {type: polite, threshold: 0.8}

cases:
  - id: late-parcel
    prompt: My parcel is a week late. What is going on?
  - id: rude-customer
    prompt: This is the worst shop I have ever used.

gate:
  minPassRate: 1
