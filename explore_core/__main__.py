import sys

from explore_core.cli import main

sys.exit(main())
