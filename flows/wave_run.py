from tidemend.flows.run import Run
from tidemend.store.versions import Entry


def process_wave_run(run: Run, entry: Entry) -> tuple[bool, list[str]]:
    raise NotImplementedError
