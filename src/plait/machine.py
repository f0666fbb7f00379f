"""What this process may use of the machine."""

import os


def cores() -> int:
    return os.process_cpu_count() or 1
