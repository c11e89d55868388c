description: A coding agent that runs in a terminal or unattended.
system:
  identity:
    - identity
  workflow:
    - workflow.steps
    - workflow.rules
    - workflow.replies
  environment:
    - sandbox.$sandbox
    - {use: vcs.repository, when: {given: vcs}}
    - {use: vcs.none, unless: {given: vcs}}
  tools:
    # Groups nest. Each heading stands only when something beneath it does.
    - heading: tools.title
      group:
        - tools.$tools
        - heading: subagents.title
          group: [subagents.$subagents]
  knowledge:
    - heading: knowledge.title
      group:
        - {use: knowledge.skills, when: {given: skills}}
        - heading: memory.title
          group:
            - {use: memory.project, when: {given: projectMemory}}
            - {use: memory.user, when: {given: userMemory}}
expect:
  always: [identity, workflow.rules]
