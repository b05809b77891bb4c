"""What the user's environment says of Prefect and of proxies. It is read before Prefect is imported."""

import hashlib
import os
import tempfile
import tomllib
from pathlib import Path

import httpx
import psutil

from tidemend.errors import TidemendError

_NETWORK_FILESYSTEMS = ("nfs", "cifs", "smb", "afpfs", "9p", "lustre", "gpfs", "beegfs", "ceph", "glusterfs", "sshfs")


def adopt_profile() -> dict[str, str]:
    """The active profile's settings. Prefect is made to find the profiles even where its home is moved."""
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    path = Path(os.environ.get("PREFECT_PROFILES_PATH", home / "profiles.toml"))
    if not path.is_file():
        return {}
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise TidemendError(f"Prefect's profiles in {path} cannot be read: {error}") from error
    os.environ["PREFECT_PROFILES_PATH"] = str(path)
    active = os.environ.get("PREFECT_PROFILE") or content.get("active")
    return {name: str(value) for name, value in content.get("profiles", {}).get(active, {}).items()}


def check_proxies() -> None:
    """Every HTTP client stops at a proxy of a kind that it does not know, even if it would not use it."""
    try:
        httpx.Client(verify=False).close()  # it makes no request, and loading the certificates is slow
    except ValueError as error:
        raise TidemendError(
            f"a proxy variable such as ALL_PROXY cannot be used: {error}. Give it as http://, https:// or socks5://"
        ) from error


def state_folder(store: Path) -> Path:
    """For Prefect's database: beside the store, unless that is a network's disk, whose locks SQLite cannot trust."""
    beside = store.with_name(f"{store.name}.prefect")
    mounts = [mount for mount in psutil.disk_partitions(all=True) if beside.is_relative_to(mount.mountpoint)]
    kind = max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype if mounts else ""
    if not kind.removeprefix("fuse.").startswith(_NETWORK_FILESYSTEMS):
        return beside
    private = Path(tempfile.gettempdir(), f"tidemend-{os.getuid()}")
    private.mkdir(mode=0o700, exist_ok=True)
    if private.lstat().st_uid != os.getuid():
        raise TidemendError(f"{private} belongs to another user. Set TMPDIR to a local folder of your own")
    return private / hashlib.sha256(os.fsencode(store)).hexdigest()[:12]
