# yaml-language-server: $schema=../../promptopus/suite/suite.schema.json
name: Support bot
description: A help-centre bot gives the right fact, and says only what it retrieved.

providers:
  - name: bot
    kind: python
    function: bot:answer
    pricing: &free {inPerMTok: 0, outPerMTok: 0}   # It calls no model.

# A rule-based stand-in. For a real judge: {provider: openai, model: gpt-4o-mini}
judge: {provider: python, model: word-overlap, function: "judge:score", pricing: *free}

dataset: [questions.csv, conversations.yaml]

defaults:
  graders:
    - {type: contains, value: "{{fact}}"}
    - {type: max-length, chars: 120}
    - {type: judge-faithfulness, threshold: 0.9}

gate:
  minPassRate: 1
