"""Doehring's eleven family trees, by their great-grandparents. A letter is a purebred ancestor."""

# Each string lists the eight great-grandparents in pedigree order. Equal letters are one
# population.
TREES = (
    "AAAAAAAA",
    "AAAABBBB",
    "AAAABBCC",
    "AAAABBCD",
    "AAAABCDE",
    "AABBCCDD",
    "AABBCCDE",
    "AABBCDEF",
    "AABCDDEF",
    "AABCDEFG",
    "ABCDEFGH",
)
