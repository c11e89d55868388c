"""Names a build's files by their content, and writes the index that vouches for them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from promptweld.assemble.catalog import Catalog
from promptweld.assemble.encode import readable_json
from promptweld.assemble.profile import CompiledProfile
from promptweld.core.bundle import FORMAT, INDEX_FILE, content_path, digest_of
from promptweld.core.tokens import VOCABULARY_BYTES, VOCABULARY_SHA256


def build_files(catalog: Catalog, profiles: Iterable[CompiledProfile]) -> dict[str, bytes]:
    """Every file of the build but the vocabulary. The index comes last."""
    files = {}
    entries: dict[str, Any] = {}
    for profile in profiles:
        name, digest = profile.manifest["profile"], profile.manifest["digest"]
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:60]
        manifest = readable_json(profile.manifest, "sections")
        manifest_digest = digest_of(manifest)
        entries[name] = entry = {
            "bundle": content_path("bundles", stem, digest, "json"),
            "manifest": content_path("manifests", stem, manifest_digest, "json"),
            "digest": digest,
            "size": len(profile.data),
            "manifest_digest": manifest_digest,
            "manifest_size": len(manifest),
            "overridable": [id for id, f in profile.bundle.fragments.items() if f.overridable],
        }
        files[entry["bundle"]] = profile.data
        files[entry["manifest"]] = manifest
    tokenizer = catalog.settings.tokenizer
    digest = f"sha256:{VOCABULARY_SHA256[tokenizer]}"
    index = {
        "format": FORMAT,
        "tokenizer": tokenizer,
        "vocabulary": {
            "path": content_path("vocabulary", tokenizer, digest, "tiktoken"),
            "digest": digest,
            "size": VOCABULARY_BYTES[tokenizer],
        },
        **catalog.declared,
        "profiles": entries,
    }
    files[INDEX_FILE] = readable_json(index, "profiles")
    return files
