"""Codes customer feedback against a list of topics, through the OpenAI SDK.

From the repository's root, with OPENAI_API_KEY set:

    promptweld build
    python examples/classify_feedback.py "Too expensive." "The parcel came late."
"""

import argparse

import openai

import promptweld

TOPICS = {
    "price": "what the product costs",
    "delivery": "how and when an order arrived",
    "support": "help from our staff",
}


def classify(client, model, prompts, verbatims):
    """The topics of each verbatim."""
    topics = "\n".join(f"{name}: {meaning}" for name, meaning in TOPICS.items())
    variables = {"topics": topics, "verbatims": verbatims}
    prompt = prompts.render("verbatim_coding", variables=variables)
    reply = client.chat.completions.create(model=model, **prompt.openai_chat())
    results = prompt.validate_output(reply.choices[0].message.content)["results"]
    # The schema fixes the reply's shape. Its length and its labels depend on this call's values.
    if len(results) != len(verbatims):
        message = f"the reply codes {len(results)} of {len(verbatims)} verbatims"
        raise promptweld.OutputError(message, "$.results")
    return [[topic for topic in TOPICS if topic in labels] for labels in results]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Print the topics of each verbatim.")
    parser.add_argument("verbatims", nargs="+")
    parser.add_argument("--build", default="build")
    parser.add_argument("--model", default="gpt-5.6-luna")
    options = parser.parse_args()
    try:
        prompts = promptweld.load(options.build)
        coded = classify(openai.OpenAI(), options.model, prompts, options.verbatims)
    except promptweld.PromptError as error:
        raise SystemExit(f"error: {error}") from None
    for verbatim, topics in zip(options.verbatims, coded, strict=True):
        print(f"{verbatim}\t{', '.join(topics) or '-'}")
