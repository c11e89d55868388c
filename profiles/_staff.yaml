# What every agent but the CEO gets. Its lists are appended to those of its base.
extends: _agent
system:
  role:
    - staff.operating-instructions
expect:
  never: [ceo.*]
