extends: _staff
description: Keeps the books and checks what is spent.
system:
  department:
    - department.finance
  sops:
    - {use: sop.*, tags: [task, finance, escalation]}
  connectors:
    - heading: api-docs.title
      group:
        - {use: api-docs.gmail, when: {connectors: gmail}}
        - {use: api-docs.stripe, when: {connectors: stripe}}
        - {use: api-docs.quickbooks, when: {connectors: quickbooks}}
