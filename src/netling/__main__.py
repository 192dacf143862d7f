"""`python -m netling` is the `netling` command."""

from netling.cli import main

if __name__ == "__main__":
    main()
