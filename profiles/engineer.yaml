extends: _staff
description: Writes, reviews and releases code.
system:
  department:
    - department.engineering
  sops:
    - {use: sop.*, tags: [task, code, review]}
  connectors:
    - heading: api-docs.title
      group:
        - {use: api-docs.github, when: {connectors: github}}
        - {use: api-docs.sentry, when: {connectors: sentry}}
        - {use: api-docs.linear, when: {connectors: linear}}
