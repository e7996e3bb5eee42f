"""Run the command line as `python -m propersem`."""

from propersem.cli import main

raise SystemExit(main())
