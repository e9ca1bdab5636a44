"""The labels that stand for a folder's last run."""

from oddfleet.store.disk import Folder
from oddfleet.store.findings import findings_in
from oddfleet.store.verdicts import stored_labels


def standing_labels(folder: Folder) -> dict[str, int]:
    returned = set(findings_in(folder).ledger.filter("returned")["entity"])
    return {entity: label for entity, label in stored_labels(folder).items() if label or entity not in returned}
