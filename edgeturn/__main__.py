import sys

from edgeturn.cli import main

sys.exit(main())
