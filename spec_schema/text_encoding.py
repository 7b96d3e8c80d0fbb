"""The encodings that plans and data files are saved in."""

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def find_encoding(sample: bytes) -> str:
    """Which of UTF-8, UTF-16 and Windows-1252 the bytes are in: the first that fits them."""
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    if not matches:
        raise UnicodeError("it is not UTF-8, UTF-16 or Windows-1252")
    return min((match.encoding for match in matches), key=_ENCODINGS.index)
