"""The kinds of value that a catalog holds, as people write them."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError

from tidemend.catalog.time_formats import checked_time_format
from tidemend.catalog.zones import parse_zone
from tidemend.environment import VARIABLE
from tidemend.records.hours import HOURS_PER_DAY, HOURS_PER_WEEK, HOURS_PER_YEAR

METRES_IN = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
_HOURS_IN = {
    "h": 1,
    "hour": 1,
    "d": HOURS_PER_DAY,
    "day": HOURS_PER_DAY,
    "week": HOURS_PER_WEEK,
    "y": HOURS_PER_YEAR,
    "year": HOURS_PER_YEAR,
}


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    def departures(self) -> dict[str, Any]:
        """The settings that differ from their defaults, as JSON holds them. Writing out a default changes nothing."""
        return self.model_dump(mode="json", exclude_defaults=True)


def is_id(text: str) -> bool:
    """Ids become file names, so none may lead out of the store."""
    return bool(re.fullmatch(r"\w[\w.-]{0,79}", text))


def checked_id(text: str) -> str:
    if not is_id(text):
        raise ValueError(
            f"{text!r} is no id: use up to 80 letters, digits, '_', '-' and '.', starting with a letter or digit"
        )
    return text


def _duration_in_hours(text: Any) -> int:
    match = re.fullmatch(r"(?P<number>\d+(?:\.\d+)?) *(?P<unit>[a-z]+?)s?", str(text).strip())
    if not match or match["unit"] not in _HOURS_IN:
        raise ValueError("give a duration with its unit, such as '36 h', '30 days' or '5 years'")
    return round(float(match["number"]) * _HOURS_IN[match["unit"]])


def _checked_zone(text: Any) -> str:
    if not isinstance(text, str):
        raise ValueError("put the time zone in quotes, such as '+10:00', or YAML takes it for a number")
    parse_zone(text)
    return text


def _checked_separator(text: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1 or character in '"\r\n' or character.isalnum():
        raise ValueError("give one character that is no letter, digit or quote; or `tab` or `space`")
    return character


def _checked_encoding(name: str) -> str:
    try:
        b"    ".decode(name, errors="replace")
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is no encoding: give one such as utf-8, cp1251 or shift_jis") from None
    return name


def _checked_url(text: str) -> str:
    """A catalog is copied into the store and the reports, so it may hold no secret."""
    plain = VARIABLE.sub("", text)
    if re.search(r"(?i)^\w+://[^/@]*:[^/@]+@|[?&][\w-]*(key|token|password|secret)=[^&]", plain):
        raise ValueError("it holds a key or a password. Write ${NAME} in its place, and set that in the environment")
    parts = urlsplit(VARIABLE.sub("x", text))
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:  # a wrong port raises too
        raise ValueError("give an address that begins with http:// or https://, and a host")
    return text


def _checked_key(text: str) -> str:
    if not VARIABLE.fullmatch(text):
        raise ValueError("write ${NAME} here, and give the key in the environment's variable of that name")
    return text


ONE_OR_SEVERAL = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,))

Id = Annotated[str, AfterValidator(checked_id)]
Paths = Annotated[tuple[str, ...], ONE_OR_SEVERAL, Field(min_length=1)]
Moment = Annotated[datetime, AfterValidator(lambda t: t.astimezone(UTC) if t.tzinfo else t.replace(tzinfo=UTC))]
Duration = Annotated[int, BeforeValidator(_duration_in_hours), PlainSerializer(lambda h: f"{h} h"), Field(gt=0)]
Separator = Annotated[str, AfterValidator(_checked_separator)]
Encoding = Annotated[str, AfterValidator(_checked_encoding)]
TimeFormat = Annotated[str, AfterValidator(checked_time_format)]
Url = Annotated[str, AfterValidator(_checked_url)]
Key = Annotated[str, AfterValidator(_checked_key)]
Units = Literal["m", "cm", "mm", "ft"]
Year = Annotated[int, Field(ge=1700, le=2200)]
Zone = Annotated[str, BeforeValidator(_checked_zone)]


def explain(error: ValidationError) -> str:
    """A validation error as one clause for each fault."""
    clauses = []
    for fault in error.errors():
        message = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        clauses.append(": ".join(filter(None, [".".join(map(str, fault["loc"])), message])))
    return "; ".join(clauses)
