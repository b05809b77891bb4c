"""Importing this loads what tasks need, once, in the process that the workers fork from."""

from tidemend.runtime.warm_start import FLOW_MODULES, import_for_good

import_for_good([*FLOW_MODULES, "tidemend.quality.gate", "matplotlib.backends.backend_svg"])
