from copy import deepcopy

from promptweld.assemble.project import assemble
from promptweld.sources.project import load_sources
from promptweld.sources.tree import SourceTree
from promptweld.text.cuts import TextCounter


def test_assembling_leaves_a_compiled_template_as_it_was(project):
    project.fragment("outer", 'Before. {% include "inner" %}', placeholders="jinja")
    project.fragment("inner", "{{ 'Inside' }} it.", placeholders="jinja")
    project.profile("p", user=["outer"])
    sources = load_sources(SourceTree(project.root))
    (compiled,) = sources.families["outer"].source.compiled
    before = deepcopy(compiled.nodes)
    manifest = assemble(sources, TextCounter(len)).profiles["p"].manifest
    assert compiled.nodes == before
    assert manifest["sections"][1]["tokens"] == len("{{ 'Inside' }} it.")
