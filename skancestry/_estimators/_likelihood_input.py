"""What an estimator does with genotype likelihoods that it cannot use."""

from skancestry._kernels import Matrix, PackedMatrix, concatenate

# The advice that ends each refusal.
_USE_CALLS = "To use a VCF's calls all the same, read it with likelihoods=False, or --calls."
# Up to this fraction of the references may be shallow. A few such animals, called by their
# likeliest genotypes, do a deep panel little harm.
_MAX_SHALLOW_REFERENCES = 0.25


def refuse_likelihoods(X: Matrix, estimator: object) -> None:
    if X.has_likelihoods:
        raise ValueError(
            f"{type(estimator).__name__} cannot use genotype likelihoods. The default, "
            f"AutoAncestry, can, and so can LinkageHMM, Admixture and Ridge. {_USE_CALLS}"
        )


def is_too_shallow(X: Matrix) -> bool:
    """Return whether X holds likelihoods too shallow to be replaced by their likeliest calls."""
    return X.has_likelihoods and bool(X.is_shallow().mean() > _MAX_SHALLOW_REFERENCES)


def usable_references(X: Matrix, estimator: object, fits_likelihoods: bool) -> Matrix:
    """Return X, or its likeliest calls for an estimator that cannot fit likelihoods.

    Raises if those calls would be too uncertain.
    """
    if fits_likelihoods or not X.has_likelihoods:
        return X
    if is_too_shallow(X):
        raise ValueError(
            f"{type(estimator).__name__} cannot learn from references that are genotype "
            f"likelihoods of shallow sequence. Admixture can, and so can the default. {_USE_CALLS}"
        )
    return concatenate(list(X.map_rows(lambda block: PackedMatrix.from_calls(block.calls()))))
