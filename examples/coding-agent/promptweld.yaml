placeholders: "{{name}}"
layers: [identity, workflow, environment, tools, knowledge]
cache: {after: []}  # The stable part is too short for a provider to cache.

context:
  mode: {one_of: [interactive, headless], default: interactive}
  sandbox: {one_of: [read-only, workspace, full-access], default: workspace}
  vcs: {one_of: [git, mercurial], optional: true}  # Left out when there is no repository.
  tools: {any_of: [search, plan, web, memory]}
  subagents: {any_of: [explorer, reviewer]}

variables:
  workdir:
    description: The folder that the agent works in.
    default: "."
    reserve: 40
  skills:
    description: One item for each skill found on disk, with its purpose and its file.
    list: bullets
    item_chars: 200
    reserve: 600

  # These two have no reserve of their own, so they share budget.reserve.
  projectMemory:
    description: Saved notes about the project.
  userMemory:
    description: Saved notes about the developer.
