"""Draw the report of an entry's current version."""

from tidemend.report.pages import write_report
from tidemend.store.versions import Entry
from tidemend.tasks.stage import stage


@stage("report", "{entry.id}")
def report(entry: Entry) -> None:
    write_report(entry)
