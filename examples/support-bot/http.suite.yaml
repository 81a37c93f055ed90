# yaml-language-server: $schema=../../promptopus/suite/suite.schema.json
name: Support bot over HTTP
description: The same cases against the running service. Start it with `python server.py`.

providers:
  - name: bot
    kind: http
    baseUrlEnv: SUPPORT_BOT_URL   # Such as http://127.0.0.1:8765
    url: /ask
    body: {question: "{{prompt}}", messages: "{{messages}}"}
    answerPath: answer
    contextPath: sources

judge: {provider: python, model: word-overlap, function: "judge:score"}

dataset: [questions.csv, conversations.yaml]

defaults:
  graders:
    - {type: contains, value: "{{fact}}"}
    - {type: judge-faithfulness, threshold: 0.9}

gate:
  minPassRate: 1
