# yaml-language-server: $schema=https://raw.githubusercontent.com/promptopus/action/v1/promptopus/suite/suite.schema.json
name: My first suite

# Each provider is a column of the results. The mock needs no key: it answers with
# `text`, or repeats the prompt. Replace these with a model or your own application.
providers:
  - name: canned
    kind: mock
    text: Paris is the capital of France.
  - name: echo
    kind: mock
  # - {name: gpt, kind: openai, model: gpt-4o-mini}        # reads OPENAI_API_KEY
  # - {name: my-app, kind: python, function: "app.bot:answer"}

# Graders named judge-* ask this model for a score.
# judge: {provider: openai, model: gpt-4o-mini}

defaults:
  systemPrompt: Answer in one short sentence.
  graders:
    - type: non-empty
    - {type: max-length, chars: 200}

cases:
  - id: capital
    prompt: What is the capital of {{country}}?
    vars: {country: France, capital: Paris}
    extraGraders:
      - {type: contains, value: "{{capital}}"}

  - id: no-apology
    prompt: Name a city on the Seine.
    extraGraders:
      - {type: contains-any, values: [sorry, apologize], caseInsensitive: true, not: true}

  - id: full-sentence
    prompt: Tell me one fact about France.
    extraGraders:
      - {type: regex, pattern: '^[A-Z].*\.$'}
