available: tuple[str, ...]
isa: str
