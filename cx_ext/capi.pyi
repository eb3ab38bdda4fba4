from cx_ext.montecarlo.spin_engine import Engine

class Sweeper:
    def __init__(self, engine: Engine, sites: float, coldest: float) -> None: ...
