"""The codes that mark each hour. Their values and lower-case names are part of the store's format."""

from enum import IntEnum, IntFlag

from tidemend.records.arrays import Array


class Flag(IntEnum):
    """The quality of an hour, numbered as Copernicus does. Hours up to SUSPECT are observations."""

    GOOD = 1
    PROBABLY_GOOD = 2
    SUSPECT = 3
    BAD = 4
    RECONSTRUCTED = 8
    MISSING = 9


class Check(IntFlag):
    """The checks that an hour can fail. `quality/flagging.py` says what each failure leads to."""

    RANGE = 1
    SPIKE = 2
    RATE_OF_CHANGE = 4
    FLAT_LINE = 8
    STEP = 16
    CLOCK = 32
    REJECTED_IN_CATALOG = 64
    NO_BENCHMARK = 128
    FAILURE = 256
    EXTREME = 512
    DRIFT = 1024
    MARKED_BY_PROVIDER = 2048
    DOUBTED_BY_PROVIDER = 4096
    NOT_MEASURED = 8192


DOUBTING = Check.EXTREME | Check.RATE_OF_CHANGE | Check.DOUBTED_BY_PROVIDER


class Route(IntEnum):
    """The method that fills a gap."""

    NONE = 0
    INTERPOLATION = 1
    SCENARIO_1 = 2
    SCENARIO_2 = 3
    SCENARIO_3 = 4
    GAUSSIAN = 5  # where the scenario's network could not be trained or applied

    @staticmethod
    def of_scenario(scenario: int) -> "Route":
        return Route[f"SCENARIO_{scenario}"]

    @property
    def label(self) -> str:
        return self.name.lower()


def fails(failed_checks: Array, checks: Check) -> Array:
    """Which hours fail any of the `checks`, from each one's sum of those that it fails."""
    return failed_checks.astype(int) & checks.value > 0


def is_doubtful(flag: Array, failed_checks: Array) -> Array:
    """Which observations may be wrong by any amount, and so anchor no fill, train no model and enter no mean."""
    return (flag == Flag.SUSPECT) & fails(failed_checks, DOUBTING)


def meanings(codes: type[IntEnum] | type[IntFlag]) -> dict[str, int]:
    """The codes by the names that the store and the exports give them."""
    return {name.lower(): code.value for name, code in codes.__members__.items()}


def flag_attributes(long_name: str, codes: dict[str, int], kind: str = "flag_values") -> dict[str, object]:
    """Those that CF asks of a variable which holds the `codes`."""
    return {"long_name": long_name, kind: list(codes.values()), "flag_meanings": " ".join(codes)}
