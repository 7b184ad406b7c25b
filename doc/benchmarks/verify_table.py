"""Put the rates of verify.py into the manual's table."""

from common import parser_of, record
from verify import HAZARDS, rates

# The manual's heading for each rate that it shows.
HEADINGS = {
    "error": "Error",
    "stated": "Stated error",
    "coverage": "Coverage",
    "false_ancestor": "False ancestor",
    "pure_passed": "Purebreds passed",
    "pure_failed": "Purebreds failed",
    "cross_passed": "Crosses passed",
    "class_wrong": "Wrong class",
    "unknown_told": "Unknown found",
    "false_unknown": "False unknown",
}

if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("--studies", type=int, default=10, help="for each hazard")
    parser.add_argument("--hazards", nargs="+", default=HAZARDS, choices=HAZARDS)
    options = parser.parse_args()
    for hazard in options.hazards:
        found = rates([hazard], range(options.studies)).rename(HEADINGS)[list(HEADINGS.values())]
        cells = found.map("{:.2f}".format, na_action="ignore")
        record("verify", [{"Hazard": hazard, "Studies": options.studies, **cells}])
