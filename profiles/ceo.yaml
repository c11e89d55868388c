extends: _agent
description: Runs the company and answers to the board.
budget: {warn: 9000}  # The only role that reads every SOP and every connector's docs.
system:
  role:
    - ceo.operating-instructions
    - ceo.mode.$mode  # One section for each value of the axis, under that condition.
  sops:
    - use: sop.*
      tags: [task, delegation, code, review, messaging, escalation, finance, legal, marketing, customer]
  connectors:
    - heading: api-docs.title  # Stands only when a member of the group does.
      group: [api-docs.$connectors]
