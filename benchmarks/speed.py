"""Prints the tables of docs/performance.md: python -m benchmarks.speed"""

from benchmarks import browser, classroom, commands, limits, lists, serving
from benchmarks.common import create_parser, print_table

PARTS = {part.__name__.rpartition(".")[2]: part for part in (browser, classroom, commands, limits, lists, serving)}

if __name__ == "__main__":
    flags = create_parser(__doc__, list(PARTS))
    flags.add_argument("--before", help="a checkout of an earlier release, to compare with in the same run")
    flags.add_argument("--minutes", type=float, default=10, help="how long the classroom lasts")
    args = flags.parse_args()
    for name in args.only:
        print_table([name.capitalize(), "Measured"], PARTS[name].measure_rows(args))
