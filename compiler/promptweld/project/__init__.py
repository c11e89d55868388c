"""Operations on a project's folder: everything that reads or writes it."""

from promptweld.project.building import BuildResult, build_project, check_project

__all__ = ["BuildResult", "build_project", "check_project"]
