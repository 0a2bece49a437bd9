"""Tables that read well in a terminal and can be pasted into the documentation."""


def print_table(header, rows):
    """The first column is text, and the others are figures."""
    lines = [list(map(str, line)) for line in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for name, *figures in lines:
        cells = [name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        print("|", " | ".join(cells), "|")
    print(flush=True)


def milliseconds(seconds):
    """Three significant digits. None stands for a wrong result."""
    return (
        "WRONG"
        if seconds is None
        else f"{1e3 * seconds:#.3g}"
        if seconds < 0.1
        else f"{1e3 * seconds:.0f}"
    )
