"""Runs the command line as `python -m fstphon`."""

from fstphon.cli import main

if __name__ == "__main__":
    main()
