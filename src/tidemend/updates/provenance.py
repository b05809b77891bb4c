"""Where a version came from. Work is chosen by comparing these, never by timestamps."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel

from tidemend.version import __version__

# Raise one when a change to the code should read and check the published stations again, retrain them, or repeat the
# wave runs.
METHOD_VERSION, TRAINING_VERSION, WAVE_METHOD_VERSION = 5, 3, 1
_FINGERPRINT_DIGITS = 20
Mark = tuple[
    list[int], str
]  # of an archive: the number of batches that each source of levels has in use, and their hash


def fingerprint(*parts: Any) -> str:
    """A short hash of values that JSON can hold."""
    text = json.dumps(parts, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_FINGERPRINT_DIGITS]


class Provenance(BaseModel, frozen=True):
    inputs: dict[str, list[tuple[str, str]]]  # by entry, the neighbours included: each file's name and SHA-256
    settings: dict[str, Any]  # by entry
    archives: dict[str, str] = {}  # by station: a hash of the batches in use
    marks: dict[str, Mark] = {}  # by station
    software: str = __version__
    method_version: int = METHOD_VERSION
    changes: tuple[str, ...] = ()  # from the version before
    backfill: str | None = None  # the token of the backfill that made it

    @staticmethod
    def of(attributes: dict[Any, Any]) -> "Provenance":
        """That of a version, from its attributes."""
        return Provenance.model_validate_json(attributes["provenance"])

    def is_met_by(self, published: "Provenance | None") -> bool:
        """Whether the published version came from the same inputs and settings, and in a backfill from that one."""
        if published is None or (self.backfill and self.backfill != published.backfill):
            return False
        decisive = {"inputs", "settings", "archives", "method_version"}
        return self.model_dump(include=decisive) == published.model_dump(include=decisive)

    def differences(self, old: "Provenance | None") -> list[str]:
        """A phrase for each thing that has changed."""
        if old is None:
            return ["first version", *["a backfill"] * bool(self.backfill)]
        found = []
        for entry in sorted(self.inputs.keys() | old.inputs.keys()):
            if entry not in old.inputs or entry not in self.inputs:
                found.append(f"{entry}: {'newly' if entry in self.inputs else 'no longer'} compared")
                continue
            changed = set(self.inputs[entry]) ^ set(old.inputs[entry])
            if files := sorted({name for name, _ in changed}):
                found.append(f"{entry}: changed files: {', '.join(files)}")
            elif self.archives.get(entry) != old.archives.get(entry):
                found.append(f"{entry}: its archive changed")
            now, before = self.settings.get(entry, {}), old.settings.get(entry, {})
            if keys := sorted(key for key in now.keys() | before.keys() if now.get(key) != before.get(key)):
                found.append(f"{entry}: changed settings: {', '.join(keys)}")
        if self.method_version != old.method_version:
            found.append("the method changed")
        if self.backfill:
            found.append("a backfill")
        return found
