extends: _staff
description: Answers customers and passes their problems on.
system:
  department:
    - department.support
  sops:
    - {use: sop.*, tags: [task, messaging, escalation]}
  connectors:
    - heading: api-docs.title
      group:
        - {use: api-docs.linear, when: {connectors: linear}}
        - {use: api-docs.zendesk, when: {connectors: zendesk}}
        - {use: api-docs.stripe, when: {connectors: stripe}}
