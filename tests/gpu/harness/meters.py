"""These functions read what processes take of the host's cores and of the card's memory."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from .checks import CheckError
from .processes import run


def cpu_seconds(pid: int) -> float:
    """Return the CPU time that a process has used, in all its threads."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_text()
    except OSError as error:
        raise CheckError(f"process {pid} ended while its load was measured") from error
    user_ticks, system_ticks = stat.rpartition(")")[2].split()[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def core_percents(pids: Iterable[int], seconds: float) -> dict[int, float]:
    """Wait, and return the percentage of one core that each process took meanwhile."""
    before = {pid: cpu_seconds(pid) for pid in pids}
    time.sleep(seconds)
    return {pid: 100 * (cpu_seconds(pid) - used) / seconds for pid, used in before.items()}


def core_percent(pid: int) -> float:
    """Wait a second, and return the percentage of one core that a process took meanwhile."""
    return core_percents([pid], 1)[pid]


def card_users() -> list[tuple[int, int]]:
    """Return the id and the MiB of each process on the card, as NVML has them."""
    rows = run("nvidia-smi --query-compute-apps=pid,used_memory --format=csv,noheader,nounits")
    return [(int(pid), int(mib)) for pid, mib in re.findall(r"(\d+), *(\d+)", rows.output)]


def used_mib() -> int:
    """Return the MiB that all processes together take of the card."""
    return sum(mib for _, mib in card_users())
