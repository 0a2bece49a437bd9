"""The `specfold` command: hands over to the native program that the package carries."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "bin", "specfold")
    os.execv(program, ["specfold", *sys.argv[1:]])


if __name__ == "__main__":
    main()
