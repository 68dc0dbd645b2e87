"""`python -m factpath` is `factpath`."""

from factpath.app.cli import main

if __name__ == "__main__":
    main()
