"""These tests check quern's results on a GPU, which CI does not have. Give them the whole card."""

import sys

import fermat
import health
import mersenne
import pairs
import radio
import scans
import sharing
import soak
from harness.parts import main

sys.exit(main(__doc__, [mersenne, fermat, health, sharing, pairs, radio, scans, soak]))
