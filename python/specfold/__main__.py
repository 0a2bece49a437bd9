"""The `specfold` command: hands over to the native program that the package carries."""

import os
import signal
import sys


def main() -> None:
    if sys.argv[1:2] == ["tune"]:  # The program would look for an interpreter; this is the one.
        from .tuning import command

        sys.exit(command.main(sys.argv[2:]))
    program = os.path.join(os.path.dirname(__file__), "bin", "specfold")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):  # Or `exec` would pass that on.
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, ["specfold", *sys.argv[1:]])


if __name__ == "__main__":
    main()
