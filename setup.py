"""Builds libcudist with Autotools, and puts it into the Python package."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

TOP = Path(__file__).resolve().parent
TOOLS = {
    "autoreconf": "autoconf",
    "automake": "automake",
    "make": "make",
    "pkg-config": "pkg-config",
}


def run(words: list[str], folder: Path) -> None:
    """The tool's own message names what is missing, so no traceback follows it."""
    if subprocess.run(words, cwd=folder).returncode != 0:
        sys.exit(f"cudist: {shlex.join(words)} failed; the lines above say why")


class BuildLibrary(build_ext):
    def run(self) -> None:
        if missing := [package for tool, package in TOOLS.items() if not shutil.which(tool)]:
            sys.exit(f"cudist: building needs these packages: {' '.join(missing)}")
        folder = Path(self.build_temp).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        if not (TOP / "configure").exists():
            run(["autoreconf", "--install"], TOP)
        options = shlex.split(os.environ.get("CUDIST_CONFIGURE", ""))
        run([str(TOP / "configure"), "--quiet", *options], folder)
        run(["make", f"-j{len(os.sched_getaffinity(0))}", "libcudist.so.0"], folder)
        package = TOP / "python" if self.editable_mode else Path(self.build_lib)
        shutil.copy(folder / "libcudist.so.0", package / "cudist" / "libcudist.so")


class WithLibrary(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class Wheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        """The library does not depend on the version of Python."""
        return "py3", "none", super().get_tag()[2]


setup(
    version=re.findall(r"AC_INIT\(\[cudist\], \[(.*?)\]", (TOP / "configure.ac").read_text())[0],
    distclass=WithLibrary,
    cmdclass={"build_ext": BuildLibrary, "bdist_wheel": Wheel},
    options={"build": {"build_base": "build-python"}},
)
