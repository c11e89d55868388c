"""A slow, literal reading of the rules, with no code in common with the compiler.

It renders a project that is given as plain data, so that tests can try every context.
"""

import re
from itertools import chain, combinations, product

LAYERS = ["core", "role", "sops"]


def subsets(values):
    return [list(c) for c in chain(*(combinations(values, n) for n in range(len(values) + 1)))]


def every_context(spec):
    """Keywords for `render`. Each variable is given, or blank."""
    axes = {
        name: subsets(axis["any_of"])
        if "any_of" in axis
        else axis["one_of"] + [None] * axis.get("optional", False)
        for name, axis in spec["axes"].items()
    }
    arms = {
        id: list(f["en"]["arms"]) for id, f in spec["fragments"].items() if len(f["en"]["arms"]) > 1
    }
    variables = {name: ["", value] for name, value in spec["values"].items()}

    def each(options):
        return [dict(zip(options, chosen, strict=True)) for chosen in product(*options.values())]

    for context, variants, values, locale in product(
        each(axes), each(arms), each(variables), spec["locales"]
    ):
        yield {"context": context, "variants": variants, "variables": values, "locale": locale}


class Reference:
    def __init__(self, spec, context, variants, variables, locale):
        self.spec, self.variants, self.variables, self.locale = spec, variants, variables, locale
        self.has = {
            axis: set(value if isinstance(value, list) else [value] if value else [])
            for axis, value in context.items()
        }
        self.has["given"] = {name for name, value in (context | variables).items() if value}

    def holds(self, entry):
        def test(condition):
            return all(self.has[axis] & set(values) for axis, values in condition.items())

        return test(entry.get("when", {})) and not ("unless" in entry and test(entry["unless"]))

    def file(self, id):
        return self.spec["fragments"][id].get(self.locale) or self.spec["fragments"][id]["en"]

    def template(self, id):
        file = self.file(id)
        body = file["arms"][self.variants.get(id, "a")]
        fills = {}
        for name, entries in file["slots"].items():
            entry = next(filter(self.holds, entries), {"text": ""})
            fills[name] = entry["text"] if "text" in entry else self.template(entry["use"])
        lines = body.split("\n")
        at = 0
        while at < len(lines):
            line = lines[at]
            while empty := next(
                (m for m in re.finditer(r"%(s\d)%", line) if not fills[m[1]]), None
            ):
                before, after = line[: empty.start()], line[empty.end() :]
                line = before.removesuffix(" ") + after if before else after.removeprefix(" ")
            if line.strip() or not lines[at].strip():
                lines[at] = line
                at += 1
                continue
            del lines[at]
            if 0 < at < len(lines) and not lines[at - 1].strip() and not lines[at].strip():
                del lines[at]
        while lines and not lines[0].strip():
            del lines[0]
        while lines and not lines[-1].strip():
            del lines[-1]
        return re.sub(r"%(s\d)%", lambda m: fills[m[1]], "\n".join(lines))

    def text(self, id, as_index):
        if as_index:
            return f"- {id}: {self.file(id)['description']}"
        return re.sub(r"%(v\d)%", lambda m: self.variables[m[1]], self.template(id))

    def message(self, entries):
        selected, members = {}, {}

        def walk(entry, inherited):
            holds = inherited and self.holds(entry)
            if "use" in entry:
                key = entry["use"], entry.get("as") == "index"
                new = [] if key in selected else [key]
                selected[key] = selected.get(key, False) or holds
                return new
            new = []
            if heading := entry.get("heading") and (entry["heading"], False):
                new = [] if heading in selected else [heading]
                selected.setdefault(heading, False)
            placed = [key for member in entry["group"] for key in walk(member, holds)]
            if heading:
                members.setdefault(heading, []).extend(placed)
            return new + placed

        def stands(key):
            wanted = selected[key] or any(map(stands, members.get(key, ())))
            return wanted and self.text(*key).strip()

        for entry in entries:
            walk(entry, True)
        text, previous = "", None
        for key in filter(stands, selected):
            if previous:
                text += "\n" if previous[1] and key[1] else "\n\n"
            text += self.text(*key)
            previous = key
        return text

    def render(self):
        system = [entry for layer in LAYERS for entry in self.spec["system"].get(layer, [])]
        return self.message(system), self.message(self.spec["user"])


def write_sources(project, spec):
    project.settings(
        tokenizer=spec["tokenizer"],
        locales=spec["locales"],
        layers=LAYERS,
        cache={"after": ["core"]},
        context=spec["axes"],
        variables={name: {"reserve": 30} for name in spec["values"]},
    )
    for id, files in spec["fragments"].items():
        for locale, file in files.items():
            keys = {"locale": locale, "slots": file["slots"], "description": file["description"]}
            if "b" in file["arms"]:
                keys["variants"] = [{"id": "a"}, {"id": "b", "path": f"{id}.b.{locale}.md"}]
                project.write(f"fragments/{id}.b.{locale}.md", file["arms"]["b"])
            project.fragment(id, file["arms"]["a"], **keys)
    project.profile("p", system=spec["system"], user=spec["user"])
