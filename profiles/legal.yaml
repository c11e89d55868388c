extends: _staff
description: Reviews contracts and answers requests about personal data.
system:
  department:
    - department.legal
  sops:
    - {use: sop.*, tags: [task, legal, escalation]}
  connectors:
    - heading: api-docs.title
      group:
        - {use: api-docs.gmail, when: {connectors: gmail}}
        - {use: api-docs.notion, when: {connectors: notion}}
        - {use: api-docs.docusign, when: {connectors: docusign}}
