"""Run `mongod` for as long as any viewer lives: python keeper.py LOCK COMMAND...

Each viewer holds a shared lock on LOCK, which the system frees however the viewer ends.
"""

import fcntl
import subprocess
import sys

if __name__ == "__main__":
    with open(sys.argv[1], "ab") as users, subprocess.Popen(sys.argv[2:]) as mongod:
        fcntl.flock(users, fcntl.LOCK_EX)
        mongod.terminate()
