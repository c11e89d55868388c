extends: _staff
description: Turns a department's goals into tasks, and reviews the results.
system:
  role:
    - manager.operating-instructions
  department:
    - department.$department
  sops:
    - use: sop.*
      tags: [task, delegation, review, messaging, escalation]  # Any one tag will do.
      exclude: [sop.hiring, sop.customer-replies]
    - {use: sop.publishing, when: {department: marketing}}
  connectors:
    - heading: api-docs.title
      group:
        - {use: api-docs.slack, when: {connectors: slack}}
        # With two axes in a `when`, both must match. In a list of values, any one will do.
        - {use: api-docs.linear, when: {connectors: linear, department: [engineering, product]}}
        - {use: api-docs.hubspot, when: {connectors: hubspot, department: [marketing, sales]}}
