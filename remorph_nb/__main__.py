"""``python -m remorph_nb``: the ``remorph`` command, for when it is not on the PATH."""

import sys

from remorph_nb.cli import main

sys.exit(main())
