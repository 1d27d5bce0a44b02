"""Run labelweave from a checkout, without installing it."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "src"))

from labelweave.__main__ import main

if __name__ == "__main__":
    sys.exit(main())
