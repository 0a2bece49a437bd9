"""The `specfold` command: hands over to the native program that the package carries."""

import os
import sys


def main() -> None:
    if sys.argv[1:2] == ["tune"]:  # The program would look for an interpreter; this is the one.
        from .tuning import command

        sys.exit(command.main(sys.argv[2:]))
    program = os.path.join(os.path.dirname(__file__), "bin", "specfold")
    os.execv(program, ["specfold", *sys.argv[1:]])


if __name__ == "__main__":
    main()
