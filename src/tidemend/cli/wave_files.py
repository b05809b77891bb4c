from pathlib import Path


def is_wave_file(path: Path) -> bool:
    return False


def inspect_waves(path: Path, units: str | None, rows: bool) -> None:
    pass
