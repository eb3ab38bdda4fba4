"""Checks that each compiled module has a stub, and that the two agree."""

from pathlib import Path

from mypy import stubtest

from cx_ext.simd import dispatch

HERE = Path(__file__).resolve().parent
too_wide = {"avx2", "avx512"} - set(dispatch.available)  # importing these could crash
sources = [path.relative_to(HERE.parent) for path in HERE.parent.glob("cx_ext/**/*.pyx") if path.stem not in too_wide]
names = [".".join(path.with_suffix("").parts) for path in sources]
options = ["--concise", "--ignore-disjoint-bases", "--allowlist", str(HERE / "stubs_allowed.txt")]
raise SystemExit(stubtest.test_stubs(stubtest.parse_options([*options, *names])))
