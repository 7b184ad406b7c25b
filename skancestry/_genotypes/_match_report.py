"""What matching did with each SNP."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MatchReport:
    """What became of the model's SNPs in a query.

    ``matched``, ``absent``, ``strand_ambiguous`` and ``other_alleles`` add up to
    ``n_model``. ``by_position``, ``swapped``, ``flipped`` and ``moved`` (the same
    ID at another position) count among the matched. ``non_autosomal`` counts the
    query's SNPs that its reader left out.
    """

    n_model: int
    n_query: int
    matched: int
    by_position: int = 0
    swapped: int = 0
    flipped: int = 0
    moved: int = 0
    absent: int = 0
    strand_ambiguous: int = 0
    other_alleles: int = 0
    non_autosomal: int = 0

    def counts(self) -> dict[str, int]:
        """Return the counts under headings that a person can read."""
        return {
            "SNPs in the model": self.n_model,
            "SNPs in the query": self.n_query,
            "matched": self.matched,
            **self._details(),
        }

    def _details(self) -> dict[str, int]:
        return {
            "matched by position": self.by_position,
            "matched at another position": self.moved,
            "with swapped alleles": self.swapped,
            "on the opposite strand": self.flipped,
            "absent from the query": self.absent,
            "dropped as A/T or C/G of unknown strand": self.strand_ambiguous,
            "dropped for other alleles": self.other_alleles,
            "left out as sex-linked or mitochondrial": self.non_autosomal,
        }

    def __str__(self) -> str:
        details = ", ".join(f"{n:,} {what}" for what, n in self._details().items() if n)
        summary = f"Matched {self.matched:,} of the model's {self.n_model:,} SNPs"
        return f"{summary} ({details})." if details else f"{summary}."
