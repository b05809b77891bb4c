import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_from_the_sdist_holds_the_linked_packages(tmp_path):
    def build(target, source):
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", tmp_path], cwd=source, check=True
        )

    build("sdist", ROOT)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        sdist.extractall(tmp_path / "source", filter="data")
    build("wheel", next((tmp_path / "source").iterdir()))
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    needed = ["flows/pipeline.py", "tasks/executor.py", "deployments/served.py", "report/templates/viewer.js"]
    assert {f"tidemend/{name}" for name in needed} <= set(names)


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, tidemend.cli.main, tidemend.sources.station; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"prefect", "torch", "darts", "great_expectations", "utide", "distributed"} & set(loaded)


AS_ON_WINDOWS = """
import signal, sys
import psutil  # which has a part of its own for each system

sys.modules["resource"] = None
del signal.setitimer, signal.SIGPROF
import tidemend.sources.workbook, tidemend.stages.in_memory
"""


def test_the_python_functions_import_without_what_windows_lacks():
    subprocess.run([sys.executable, "-c", AS_ON_WINDOWS], check=True)


ENTRY_POINTS = """
import yaml
from prefect.flows import load_flow_from_entrypoint

for deployment in yaml.safe_load(open("prefect.yaml"))["deployments"]:
    known = load_flow_from_entrypoint(deployment["entrypoint"]).parameters.properties
    print(deployment["name"], *deployment["parameters"].keys() - known.keys())
"""


@pytest.mark.slow
def test_prefect_yaml_names_real_flows_and_parameters(tmp_path):
    environment = os.environ | {"PREFECT_HOME": str(tmp_path), "DO_NOT_TRACK": "1"}
    printed = subprocess.check_output([sys.executable, "-c", ENTRY_POINTS], cwd=ROOT, env=environment, text=True)
    assert printed.split() == ["nightly", "backfill", "on-demand", "evaluation"]
