"""A loader that follows docs/format.md step by step, and imports nothing of promptweld."""

import json
import math
import zipfile
from hashlib import sha256


def load(path, digest, profile):
    with zipfile.ZipFile(path) as release:

        def read(name, expected):
            data = release.read(name)
            if f"sha256:{sha256(data).hexdigest()}" != expected:
                raise ValueError(f"{name} is damaged")
            return json.loads(data)

        index = read("index.json", digest)
        if index["format"] != 1:
            raise ValueError("unknown format")
        entry = index["profiles"][profile]
        return read(entry["bundle"], entry["digest"])


def holds(when, context):
    if isinstance(when, bool):
        return when
    if isinstance(when, dict):
        ((axis, values),) = when.items()
        return not context[axis].isdisjoint(values)
    results = [holds(operand, context) for operand in when[1:]]
    return {"all": all(results), "any": any(results), "not": not results[0]}[when[0]]


def value_text(declared, value):
    if not declared["list"]:
        return value
    items = [" ".join(item.split())[: declared["item_chars"]] for item in value]
    numbered = declared["list"] == "numbered"
    return "\n".join((f"{n}. " if numbered else "- ") + item for n, item in enumerate(items, 1))


def hashed_arm(fragment, tenant, weights):
    def score(arm):
        fields = [field.encode() for field in (fragment, tenant, arm)]
        digest = sha256(b"".join(len(field).to_bytes(4, "big") + field for field in fields))
        draw = (int.from_bytes(digest.digest()[:8], "big") >> 12) + 0.5
        return weights[arm] / -math.log(draw / 2**52)

    return max(sorted(arm for arm in weights if weights[arm]), key=score)


def pieces(parts):
    """Text as strings; variables and slots as they are."""
    return [part.get("text", part) if isinstance(part, dict) else part for part in parts]


def is_blank(line):
    return all(isinstance(piece, str) and not piece.strip() for piece in line)


def fill_line(line, fill):
    filled, skip_space = [], False
    for piece in line:
        if isinstance(piece, dict) and "slot" in piece:
            inserted = fill(piece["slot"])
            if not inserted and filled and isinstance(filled[-1], str):
                filled[-1] = filled[-1].removesuffix(" ")
            filled += inserted
            skip_space = not filled
        else:
            piece = piece.removeprefix(" ") if skip_space and isinstance(piece, str) else piece
            filled += [piece] if piece else []
            skip_space = False
    return filled


def fill_slots(body, fill):
    lines = [[]]
    for piece in body:
        first, *rest = piece.split("\n") if isinstance(piece, str) else [piece]
        lines[-1] += [first] if first else []
        lines += [[text] if text else [] for text in rest]
    result, blanks, drop_next_blank = [], [], False
    for line in lines:
        filled = fill_line(line, fill)
        if not is_blank(filled):
            result += ["\n" + "".join(blanks), *filled] if result else filled
            blanks, drop_next_blank = [], False
        elif not is_blank(line):
            drop_next_blank = bool(blanks)
        elif drop_next_blank:
            drop_next_blank = False
        else:
            blanks.append("".join(line) + "\n")
    return result


def render(bundle, context=None, variables=None, locale=None, tenant=None, variants=None):
    """The text of each message. Raises `ValueError` where the format says to fail."""
    switches, values = {"given": set()}, {}
    for axis, declared in bundle["axes"].items():
        chosen = (context or {}).get(axis) or declared.get("default") or []
        switches[axis] = {chosen} if isinstance(chosen, str) else set(chosen)
        if not switches[axis] <= set(declared.get("one_of") or declared["any_of"]):
            raise ValueError(f"{axis} has no such value")
        if not chosen and not declared.get("optional", True):
            raise ValueError(f"{axis} is needed")
    for name, declared in bundle["variables"].items():
        value = (variables or {}).get(name)
        value = declared["default"] if value is None else value
        if value is not None:
            values[name] = value_text(declared, value)
            switches["given"] |= {name} if values[name].strip() else set()

    def texts_of(id):
        locales = bundle["fragments"][id]["locales"]
        return locales.get(locale) or locales[bundle["locales"][0]]

    def arm_of(id):
        weights = bundle["experiments"][id]
        if id in (variants or {}):
            return variants[id]
        return hashed_arm(id, tenant, weights) if tenant else next(a for a in weights if weights[a])

    def text_of(section):
        texts = texts_of(section["id"])
        if section["as"] == "index":
            return "".join(pieces(texts["index_line"]["parts"]))
        bodies = texts["bodies"]
        if len(bodies) > 1:
            bodies = [body for body in bodies if body["variant"] == arm_of(section["id"])]

        def fill(slot):
            entry = next((e for e in texts["slots"][slot] if holds(e["when"], switches)), None)
            if entry and "use" in entry:
                entry = texts_of(entry["use"])["bodies"][0]
            return pieces(entry["parts"]) if entry else []

        filled = fill_slots(pieces(bodies[0]["parts"]), fill)
        if any(not isinstance(piece, str) and piece["variable"] not in values for piece in filled):
            raise ValueError("a variable is needed")
        return "".join(p if isinstance(p, str) else values[p["variable"]] for p in filled)

    messages = []
    for message in bundle["messages"]:
        sections, standing = message["sections"], {}
        for position, section in reversed(list(enumerate(sections))):
            heads = any(member in standing for member in section.get("members", ()))
            if (heads or holds(section["when"], switches)) and (text := text_of(section)).strip():
                standing[position] = text
        text, previous = "", None
        for position in sorted(standing):
            kind = sections[position]["as"]
            text += "" if previous is None else "\n" if previous == kind == "index" else "\n\n"
            text, previous = text + standing[position], kind
        messages.append(text)
    return messages
