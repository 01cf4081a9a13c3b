"""An image's fit by the built-in snapshot alone, so that every machine gives the same answer."""

from __future__ import annotations

import re

from ngcflow.image import snapshot
from ngcflow.image.facts import Facts
from ngcflow.image.fit import Fit, judge
from ngcflow.image.hardware import Hardware
from ngcflow.image.reference import NGC, ImageRef


def judge_offline(image: ImageRef, hardware: Hardware) -> Fit:
    record = snapshot.of(image)
    if record and (entry := record.entry(image.tag, hardware.arch)):
        return judge(entry.facts, entry.platforms, hardware)
    # A PyTorch tag that is newer than the snapshot is still its month's release.
    month = re.fullmatch(r"([0-9]{2}\.[0-9]{2})-py3", image.tag or "")
    is_pytorch = image.name == f"{NGC}/nvidia/pytorch"
    return judge(Facts(release=month[1]) if month and is_pytorch else Facts(), (), hardware)
