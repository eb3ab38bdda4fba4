"""What setup.py would build on other platforms."""

import runpy
import sysconfig

import pytest


@pytest.fixture
def planned(root, monkeypatch):
    setuptools, cython = pytest.importorskip("setuptools"), pytest.importorskip("Cython.Build")

    def planned(platform, free_threaded=False):
        arguments, variable = {}, sysconfig.get_config_var
        monkeypatch.chdir(root)
        monkeypatch.setattr(sysconfig, "get_platform", lambda: platform)
        monkeypatch.setattr(
            sysconfig, "get_config_var", lambda name: free_threaded if name == "Py_GIL_DISABLED" else variable(name)
        )
        monkeypatch.setattr(cython, "cythonize", lambda modules, **_: modules)
        monkeypatch.setattr(setuptools, "setup", arguments.update)
        runpy.run_path("setup.py")
        return {module.name.rpartition(".")[2]: module for module in arguments["ext_modules"]}, arguments["options"]

    return planned


@pytest.mark.parametrize(
    ("platform", "has_avx"),
    [
        ("linux-x86_64", True),
        ("freebsd-14.1-RELEASE-amd64", True),
        ("macosx-10.13-universal2", True),
        ("macosx-11.0-arm64", False),
        ("linux-aarch64", False),
        ("win-amd64", False),
        ("solaris-2.11-i86pc.64bit", False),
    ],
)
def test_the_dispatcher_asks_only_for_modules_that_are_built(planned, platform, has_avx):
    modules, _ = planned(platform)
    assert ("-DCX_BUILD_AVX" in modules["dispatch"].extra_compile_args) == has_avx
    assert ("avx2" in modules) == ("avx512" in modules) == has_avx


def test_the_arm_half_of_a_universal_build_gets_no_x86_flags(planned):
    flags = planned("macosx-10.13-universal2")[0]["avx512"].extra_compile_args
    assert {flags[i - 1] for i, flag in enumerate(flags) if flag.startswith("-m")} == {"-Xarch_x86_64"}


@pytest.mark.parametrize("free_threaded", [False, True])
def test_the_stable_abi_is_used_where_there_is_one(planned, free_threaded):
    modules, options = planned("linux-x86_64", free_threaded)
    limited = {bool(module.py_limited_api or module.define_macros) for module in modules.values()}
    assert limited == {bool(options["bdist_wheel"])} == {not free_threaded}
