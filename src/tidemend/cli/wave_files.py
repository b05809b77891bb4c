"""`tidemend inspect` for wave files."""

import sys
from pathlib import Path

import yaml

from tidemend.records.text import printable


def inspect_waves(path: Path, units: str | None, rows: bool) -> None:
    from tidemend.sources.tank.basin import read_basin
    from tidemend.sources.tank.hos_nwt import is_hos_nwt, read_probes
    from tidemend.waves.theory import sea_state

    hos_nwt = is_hos_nwt(path)
    tank = read_probes(path, units) if hos_nwt else read_basin(path, units)
    if rows:
        tank.to_frame().to_csv(sys.stdout, float_format="%.9g", lineterminator="\n")
        return
    state = sea_state(tank.elevation, tank.step_s)
    print(
        f"{printable(path.name)}: {len(tank.probes)} probes, {len(tank.elevation):,} rows {tank.step_s:.6g} s apart, "
        f"to {tank.seconds[-1]:.1f} s"
    )
    print(
        f"  at model scale: Hs {state.hs.mean():.4g} m, Tp {state.tp.mean():.4g} s"
        + (f", depth {tank.depth:g} m" if tank.depth else "")
    )
    entry = {
        "kind": "hos_nwt" if hos_nwt else "table",
        "path": str(path),
        "scale": None,
        "targets": list(tank.probes[-2:]),
    }
    entry |= {"positions": str(path.with_name("prob.inp"))} if hos_nwt else {"units": units, "positions": None}
    text = yaml.safe_dump({"wave_runs": {"run": entry}}, sort_keys=False, default_flow_style=None, allow_unicode=True)
    hints = {
        "scale": "the Froude scale",
        "positions": "each probe's x in metres, as [0, 2.4, ...]",
        "units": "m, cm or mm",
    }
    for key, hint in hints.items():
        text = text.replace(f"{key}: null", f"{key}:  # please fill in {hint}")
    print("\n" + text, end="")


def is_wave_file(path: Path) -> bool:
    """HOS-NWT's output, or a table whose first column counts seconds where a tide gauge's would hold dates."""
    from tidemend.sources.tank.basin import counts_seconds
    from tidemend.sources.tank.hos_nwt import is_hos_nwt

    return is_hos_nwt(path) or counts_seconds(path)
