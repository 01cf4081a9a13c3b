"""Sending a launch's files: the first time all of them, and then those that have changed."""

from __future__ import annotations

import os
import zlib
from collections.abc import Mapping, Sequence

from ngcflow.errors import Problem, fault, printable
from ngcflow.jobs.listener import Listener
from ngcflow.remote import memory
from ngcflow.remote.manifests import BLOCK, Manifest, Offer, Receipt, SentFile, digest_of
from ngcflow.remote.paths import Rebasing
from ngcflow.remote.server import receiving
from ngcflow.remote.session import Session
from ngcflow.remote.shipment import Shipment
from ngcflow.workload.workload import current_folder

_MOST_ROUNDS = 8
_NAMED = 5
_SENT_UNASKED = 200_000
_WORTH_A_WORD = 1_000_000


def send_files(session: Session, rebasing: Rebasing, listener: Listener) -> str:
    """Gives a digest of all that the cluster now has of them."""
    shipment = Shipment(rebasing)
    if rebasing.odd_folders:
        session.ask(receiving.make_links, rebasing.there("/"), sorted(rebasing.odd_folders))
    if not shipment.offer.roots:
        return ""
    path = memory.folder_of(session.host, "sent", f"{shipment.offer.key}.json")
    earlier = memory.read(path) or {}
    shipment, receipt = _deliver(shipment, earlier.get("files", {}), session, rebasing, listener)

    was_noted = bool(earlier.get("was_noted"))
    memory.write(path, {"files": shipment.files, "was_noted": was_noted or bool(shipment.ignored)})
    is_missed = any(path.rstrip("/") in receipt.absent for path in shipment.ignored)
    if shipment.ignored and (is_missed or not was_noted):
        listener.note(_note_on_ignored(shipment.ignored, session, rebasing))
    if receipt.kept:
        listener.note(_note_on_kept(receipt.kept, session))
    return shipment.digest


def _deliver(
    shipment: Shipment, base: Manifest, session: Session, rebasing: Rebasing, listener: Listener
) -> tuple[Shipment, Receipt]:
    """Gives what was sent in the end, as a file may change on the way."""
    top = rebasing.there("/")
    _send_missing(session, top, shipment, _small_changes(shipment, base), listener)
    has_sent = False
    for _ in range(_MOST_ROUNDS):
        receipt = session.ask(receiving.receive, top, _as_a_change(shipment, base))
        if receipt.lacks_base:
            base = {}
            continue
        if not receipt.missing:
            return shipment, receipt
        if has_sent:
            shipment = Shipment(rebasing)
        _send_missing(session, top, shipment, receipt.missing, listener)
        has_sent = True
    names = [path for path, file in shipment.files.items() if file.content in receipt.missing]
    message = f"cannot send what keeps changing: {_listed(names) or 'a file of the code'}."
    raise fault(message, "List it in .gitignore, or stop what writes to it.")


def _small_changes(shipment: Shipment, base: Manifest) -> dict[str, int]:
    """After an edit, sending them unasked saves a round trip."""
    known = {SentFile(*fields).content for fields in base.values()}
    new = [file for file in shipment.files.values() if file.is_file and file.content not in known]
    if not base or sum(file.size for file in new) > _SENT_UNASKED:
        return {}
    return {file.content: 0 for file in new}


def _as_a_change(shipment: Shipment, base: Manifest) -> Offer:
    files = {path: list(file) for path, file in shipment.files.items()}
    changed = {path: file for path, file in files.items() if base.get(path) != file}
    removed = [path for path in base if path not in files]
    return shipment.offer._replace(base=digest_of(base), changed=changed, removed=removed)


def _send_missing(
    session: Session, top: str, shipment: Shipment, missing: Mapping[str, int], listener: Listener
) -> None:
    """The blocks follow each other without waiting for an answer."""
    paths = {file.content: path for path, file in shipment.files.items() if file.is_file}
    wanted = {digest: start for digest, start in missing.items() if digest in paths}
    total = sum(shipment.files[paths[digest]].size - start for digest, start in wanted.items())
    shown_total = 0
    if total > _WORTH_A_WORD:
        shown_total = total
        listener.say(f"Sending {total / 1e6:.1f} MB to {session.host.name}.")
    done = 0
    try:
        for digest, start in wanted.items():
            for position in range(start, max(shipment.files[paths[digest]].size, 1), BLOCK):
                block = _block_of(paths[digest], position)
                session.send("block", [top, digest, position], zlib.compress(block, 1))
                done += len(block)
                listener.progress(done, shown_total)
    finally:
        listener.progress(0, 0)


def _block_of(path: str, position: int) -> bytes:
    """A file that has gone or changed fails its digest there, and is then listed again."""
    try:
        with open(path, "rb") as file:
            file.seek(position)
            return file.read(BLOCK)
    except OSError:
        return b""


def _note_on_ignored(ignored: Sequence[str], session: Session, rebasing: Rebasing) -> Problem:
    host = session.host.name
    message = f"files that git ignores are not sent to {host}: {_listed(ignored)}."
    copy = rebasing.there(current_folder())
    remedy = f"If the job needs any of them, copy them yourself. On {host}, this folder is {copy}"
    return Problem(message, remedy)


def _note_on_kept(kept: Sequence[str], session: Session) -> Problem:
    message = f"these files were changed on {session.host.name}, so they were not replaced: {_listed(kept)}."
    remedy = (
        "A job with frozen code gets your version. Live code and mounts get the cluster's.\n"
        "Delete the file there, or fetch it:  ngcflow get JOB /code/FILE"
    )
    return Problem(message, remedy)


def _listed(paths: Sequence[str]) -> str:
    here = os.path.join(current_folder(), "")
    names = sorted({printable(path.removeprefix(here)) for path in paths})
    text = ", ".join(names[:_NAMED])
    if len(names) > _NAMED:
        text += f" and {len(names) - _NAMED} more"
    return text
