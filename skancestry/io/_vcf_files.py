"""Open a VCF or BCF with htslib, safely."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from skancestry.io._faults import fault

# The start of a bgzip file.
_BGZF_START = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
# The empty block that ends every whole bgzip file.
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
# The end of a plain file that stops within a call.
_PART_OF_A_CALL = re.compile(rb"\t[\d.]+[/|]?\Z")


def open_vcf(path: Path, **options: Any) -> Any:
    try:
        from cyvcf2 import cyvcf2
    except ImportError:
        problem = (
            "reading VCF needs cyvcf2. Install it, or convert the file with plink2 --make-bed."
        )
        raise fault(path, None, problem) from None
    _check_ending(path)
    cyvcf2.set_htslib_log_level(0)
    try:
        # An absolute path, which htslib cannot take for a URL. Lazy, so that no record's calls are
        # unpacked before its contig is checked.
        return cyvcf2.VCF(str(path.resolve()), lazy=True, **options)
    except Exception:
        raise fault(
            path,
            None,
            "there is no valid VCF header. It starts with ##fileformat=VCF, with no byte-order "
            "mark, and ends with a tab-separated #CHROM line that names each sample once. Of "
            "compressed files, only gzip and bgzip can be read.",
        ) from None


def _check_ending(path: Path) -> None:
    """Refuse a truncated file that htslib would take for whole, or on which cyvcf2 would crash."""
    with open(path, "rb") as stream:
        start = stream.read(16)
        stream.seek(max(0, path.stat().st_size - len(_BGZF_END)))
        end = stream.read()
    if _BGZF_START.match(start) and end != _BGZF_END:
        raise fault(path, None, "the file is cut short: its end-of-file block is missing.")
    if start.startswith(b"##") and _PART_OF_A_CALL.search(end):
        raise fault(path, None, "the file is cut short in its last line.")
