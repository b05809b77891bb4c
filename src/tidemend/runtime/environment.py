"""What the user's environment says of Prefect and of proxies. It is read before Prefect is imported."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import psutil

from tidemend.errors import TidemendError

_NETWORK_FILESYSTEMS = ("nfs", "cifs", "smb", "afpfs", "9p", "lustre", "gpfs", "beegfs", "ceph", "glusterfs", "sshfs")
_ASK = """
import json, prefect.settings
settings = prefect.settings.get_current_settings()
password = settings.server.api.auth_string
print(json.dumps([settings.api.url or "", password.get_secret_value() if password else ""]))
"""


def configured() -> tuple[str, str]:
    """The address of the server that Prefect's settings name, and the password that they give a server.

    Prefect is made to find its profiles even where its home is moved. If files may hold settings, it is asked in a
    process of its own, since this one must import it only once the settings are final.
    """
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    profiles = Path(os.environ.get("PREFECT_PROFILES_PATH", home / "profiles.toml"))
    if profiles.is_file():
        os.environ["PREFECT_PROFILES_PATH"] = str(profiles)
    if not any(Path(name).is_file() for name in (profiles, ".env", "prefect.toml", "pyproject.toml")):
        return os.environ.get("PREFECT_API_URL", ""), os.environ.get("PREFECT_SERVER_API_AUTH_STRING", "")
    done = subprocess.run([sys.executable, "-P", "-c", _ASK], capture_output=True, text=True)
    if done.returncode:
        raise TidemendError(f"Prefect's settings cannot be read: {done.stderr.strip().splitlines()[-1]}")
    url, password = json.loads(done.stdout.splitlines()[-1])
    return url, password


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
