from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Environment, TemplateSyntaxError

from promptweld.sources.jinja.parsing import Options, _lexer

PIECES = ["{", "}", "%", "#", "-", " ", "\n", "a", '"', "{{", "}}", "{%", "%}", "{#", "#}"]
PIECES += ["{% raw %}", "{%- endraw %}", "{{ 'x\n\\r' }}", "{%+ if a -%}"]


def tokens(lexer, text):
    try:
        return list(lexer.wrap(lexer.tokeniter(text, None)))
    except TemplateSyntaxError as error:
        return error.message, error.lineno


@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join),
    st.builds(Options, *[st.booleans()] * 2),
)
def test_the_quicker_lexer_gives_jinjas_own_tokens(text, options):
    assert tokens(_lexer(options), text) == tokens(Environment(**options._asdict()).lexer, text)
