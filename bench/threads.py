"""Times the workloads on the CPU device with 1, 2, 4, ... threads, up to all that it has."""

import argparse

import compare
from markdown import milliseconds, print_table

import specfold as sf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    compare.add_options(parser, list(compare.MAKERS))
    options = parser.parse_args()

    most = sf.Device("cpu").compute_units
    counts = sorted({most, *(1 << bit for bit in range(most.bit_length()))})
    runtimes = [("specfold:cpu", {"SPECFOLD_THREADS": str(count)}) for count in counts]
    parts = compare.chosen_parts(options)
    columns, _ = compare.measure_in_turn(runtimes, parts, options.scale, options.rounds)

    rows = []
    for figure, alone in columns[0].items():
        if not figure.startswith("specialize"):
            times = [column[figure] for column in columns[1:]]
            gains = (f"{alone / time:.2f}" if alone and time else "WRONG" for time in times)
            rows.append([figure.removeprefix("run "), milliseconds(alone), *gains])
    print_table(["kernel", "1 thread, ms", *(f"gain with {count}" for count in counts[1:])], rows)


if __name__ == "__main__":
    main()
