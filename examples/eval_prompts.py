"""Puts the same questions to several versions of a prompt. With OPENAI_API_KEY set:

promptweld build
promptweld build --no-tag-filter --out dist/unfiltered
pytest examples/eval_prompts.py -v
"""

import os

import openai
import pytest

import promptweld

# For each: the build, and the arm to force.
CANDIDATES = {
    "default": ("build", "default"),
    "concise": ("build", "concise"),
    "unfiltered": ("dist/unfiltered", "default"),
}
# For each: a message, and what a good answer has to mention.
CASES = {
    "duplicate": ("Which tool do you call before you create a task?", "task_list"),
    "owner": ("Which tool tells you who could own a task?", "agent_list"),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("candidate", CANDIDATES)
def test_answer(candidate, case, record_property):
    build, arm = CANDIDATES[candidate]
    message, expected = CASES[case]
    prompt = promptweld.load(build).render(
        "engineer",
        context={"trigger": "message"},
        variables={"inbox": message},
        variants={"sop.task-delegation": arm},
    )
    record_property("tokens", prompt.tokens)
    model = os.environ.get("EVAL_MODEL", "gpt-5.6-luna")
    reply = openai.OpenAI().responses.create(model=model, **prompt.openai_responses())
    assert expected in reply.output_text
