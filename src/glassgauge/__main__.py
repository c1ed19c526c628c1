"""`python -m glassgauge`."""

from glassgauge.cli.main import main

if __name__ == "__main__":
    main()
