# One call with a JSON reply. It is not an agent, so it extends no base.
description: Classifies customer feedback against a list of topics.
cache: {after: []}  # Too short for a provider to cache.
system:
  role:
    - coding.verbatims
    - coding.reply-format
user:
  - coding.batch
output_schema: schemas/coding.json
expect:
  always: [coding.reply-format]
