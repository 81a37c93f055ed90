# yaml-language-server: $schema=../../promptopus/suite/suite.schema.json
name: Invoice extractor
description: A program turns an email into JSON, and every field is checked.

providers:
  - name: extractor
    kind: command
    command: [python3, extract.py]   # The prompt arrives on its standard input.
    dependsOn: [extract.py]          # Answers are cached until it changes, or a file that it names.

dataset: emails.jsonl

defaults:
  promptFile: prompt.txt
  graders:
    - type: json-schema
      schema:
        type: object
        required: [invoice, total, currency, due]
        additionalProperties: false
        properties:
          invoice: {type: [string, "null"]}
          total: {type: [number, "null"]}
          currency: {enum: [USD, EUR, GBP, null]}
          due: {type: [string, "null"]}
    - type: json-match   # Field by field, against the row's `reference`.

cases:
  - id: single-fields
    tags: [amounts]
    vars: {email: "INV-9: 3 seats at $33.33, so $99.99 in all."}
    graders:
      - {type: number, path: total, value: 100, tolerance: 0.05}
      - {type: one-of, path: currency, values: [USD, CAD]}

gate:
  minPassRate: 1
