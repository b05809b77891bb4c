"""Where a version came from. Work is chosen by comparing these, never by timestamps."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from tidemend import __version__
from tidemend.store.versions import FORMAT_VERSION

METHOD_VERSION = 1  # raise it when a change to the code should reprocess and retrain what is published


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps([METHOD_VERSION, *parts], sort_keys=True).encode()).hexdigest()[:20]


class Provenance(BaseModel, frozen=True):
    inputs: dict[str, list[tuple[str, str]]]  # by entry, the neighbours included: each file's name and SHA-256
    settings: dict[str, Any]  # by entry
    software: str = __version__
    method_version: int = METHOD_VERSION
    changes: tuple[str, ...] = ()  # from the version before
    backfill: str | None = None

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.inputs, self.settings, self.method_version)

    @staticmethod
    def of(attributes: dict[Any, Any]) -> "Provenance":
        return Provenance.model_validate_json(attributes["provenance"])

    def differences(self, old: "Provenance | None") -> list[str]:
        if old is None:
            return ["first version"]
        found = []
        for entry in sorted(self.inputs.keys() | old.inputs.keys()):
            files = sorted({name for name, _ in {*self.inputs.get(entry, ())} ^ {*old.inputs.get(entry, ())}})
            now, before = self.settings.get(entry, {}), old.settings.get(entry, {})
            keys = sorted(key for key in now.keys() | before.keys() if now.get(key) != before.get(key))
            found += [
                f"{entry}: changed {what}: {', '.join(names)}"
                for what, names in (("files", files), ("settings", keys))
                if names
            ]
        return found + ["the method changed"] * (self.method_version != old.method_version)

    def attributes(self, *, version: int, run: str) -> dict[str, Any]:
        created = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        return {
            "Conventions": "CF-1.11",
            "format_version": FORMAT_VERSION,
            "version": version,
            "run": run,
            "date_created": created,
            "history": f"{created} tidemend {self.software}",
            "provenance": self.model_dump_json(),
        }
