"""Run a command, and print its seconds and peak megabytes.

A child's peak starts from the size of its parent, so this parent is as small as Python gets.
"""

import os
import sys
import time

began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(f"\n{time.perf_counter() - began} {megabytes}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
