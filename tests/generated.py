"""Draws small projects that use every way to choose text, with text that is awkward to count."""

from hypothesis import strategies as st

from reference import LAYERS

WORDS = [
    *("the", "Plan", "review", "it's", "x", "42", "1000000", "done.", "so:", "(a)", "a/b", "?!"),
    *(
        "任务",
        "完成。",
        "```",
        "-",
        "**bold**",
        '"q"',
        "🙂",
        "<|endoftext|>",
        "...",
        "});",
        "—",
        "\\",
    ),
]
AXES = {
    "mode": {"one_of": ["m0", "m1", "m2"], "default": "m1"},
    "team": {"one_of": ["t0", "t1"], "optional": True},
    "tools": {"any_of": ["k0", "k1", "k2"]},
}
VALUES = ["Acme", "/usr/bin", "\n\nlate", " 完成。\n", "%s0% %v0%", "a, b."]


def _uses_snippet(file):
    return any("use" in fill for fills in file["slots"].values() for fill in fills)


@st.composite
def projects(draw, slashes=False, variables=False):
    """With `slashes`, lines may start with "/", where counts do not add up."""
    rng = draw(st.randoms(use_true_random=True))
    axes = {name: AXES[name] for name in rng.sample(list(AXES), rng.randint(1, 3))}
    values = {"v0": rng.choice(VALUES)} if variables else {}
    locales = ["en", "zh"][: rng.randint(1, 2)]
    options = {name: axis.get("one_of") or axis["any_of"] for name, axis in axes.items()}
    options["given"] = [*values, *axes]

    def conditions(chance=0.6):
        def test():
            chosen = rng.sample(list(options), rng.randint(1, 2))
            return {
                a: rng.sample(options[a], rng.randint(1, min(2, len(options[a])))) for a in chosen
            }

        return {key: test() for key, p in (("when", chance), ("unless", 0.3)) if rng.random() < p}

    def line(extras=(), most=5):
        words = rng.choices(WORDS, k=rng.randint(0 if extras else 1, most))
        for extra in extras:
            words.insert(rng.randint(0, len(words)), extra)
        text = rng.choice([" ", " ", " ", ""]).join(words).replace("\\%", "\\ %")
        opening = rng.choice(["", "", "", "", "- ", "  ", *(["/", "/ ", "//"] if slashes else [])])
        return opening + text

    def body(placeholders):
        lines = [line() for _ in range(rng.randint(0 if placeholders else 1, 2))]
        left = [f"%{name}%" for name in placeholders]
        while left:
            taken, left = left[: (n := rng.randint(1, 2))], left[n:]
            lines.insert(rng.randint(0, len(lines)), line(taken, most=rng.choice([0, 0, 4])))
        text = lines[0]
        for following in lines[1:]:
            text += rng.choice(["\n", "\n", "\n\n", "\n\n", "\n\n\n", "\n \n"]) + following
        return text

    def fill():
        kind = rng.random()
        what = {"use": "snippet"} if kind < 0.25 else {"text": body([]) if kind < 0.5 else line()}
        return conditions(0.9) | what

    def fragment(plain=False):
        used = [name for name in values if rng.random() < 0.4]
        arms = "ab"[: 1 if plain or rng.random() < 0.85 else 2]
        files = {}
        for locale in locales[: rng.randint(1, 2)]:
            slots = [] if plain else [f"s{n}" for n in range(rng.choice([0, 0, 1, 2, 4]))]
            files[locale] = {
                "arms": {arm: body(rng.sample(slots + used, len(slots + used))) for arm in arms},
                "slots": {slot: [fill() for _ in range(rng.randint(1, 2))] for slot in slots},
                "description": " ".join(line().split()),
            }
        if values and not used and len(set(map(_uses_snippet, files.values()))) > 1:
            # The snippet may hold the variable, and all locales must show the same ones.
            for file in files.values():
                file["arms"] = {arm: text + "\n%v0%" for arm, text in file["arms"].items()}
        return files

    ids = [f"f{number}" for number in range(rng.randint(1, 6))]
    fragments = {id: fragment() for id in ids} | {"snippet": fragment(plain=True)}

    def entries(most, depth=0):
        drawn = []
        for _ in range(rng.randint(0, most)):
            if depth < 2 and rng.random() < 0.25:
                heading = f"h{len(fragments)}"
                fragments[heading] = fragment(plain=True)
                drawn.append({"heading": heading, "group": entries(3, depth + 1)} | conditions(0.3))
            else:
                index = {"as": "index"} if rng.random() < 0.25 else {}
                drawn.append({"use": rng.choice(ids)} | index | conditions())
        return drawn

    system = {layer: entries(3) for layer in LAYERS}
    system[rng.choice(LAYERS)].append(
        {"use": ids[0]} | rng.choice([{}, {"when": {"given": list(axes)}}])
    )
    return {
        "tokenizer": rng.choice(["o200k_base", "o200k_base", "cl100k_base"]),
        "axes": axes,
        "values": values,
        "locales": locales,
        "fragments": fragments,
        "system": system,
        "user": entries(2),
    }
