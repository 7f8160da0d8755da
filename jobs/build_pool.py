"""`dsec build` as a Ray job: ray job submit --working-dir . -- python jobs/build_pool.py INPUT... --out POOL"""

import sys

from dsec.cli.main import main

if __name__ == "__main__":
    main(["build", *sys.argv[1:]])
