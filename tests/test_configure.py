"""configure, with stand-ins for the compilers of other clusters."""

import re
import shutil
from pathlib import Path

from support import launch, tap


def script(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return Path(name).resolve()


def configure(*options):
    if (launch.SOURCE / "config.status").exists():
        raise tap.Skip("the source tree is configured in place")
    return launch.execute(launch.words(launch.SOURCE / "configure", "--quiet", *options))


@tap.test
def quoted_flags():
    """an mpicc that shows its folders in quotes, as Intel's does, gives the same flags"""
    real = launch.setting("MPICC")
    quoting = script("mpicc", rf"""{real} -show | sed 's/ -\([IL]\)\([^ ]*\)/ -\1"\2"/g' """)
    assert '-I"' in launch.output([quoting])
    done = configure("--without-cuda", f"MPICC={quoting}")
    tap.equal(done.returncode, 0, done.stderr)
    tap.equal(launch.setting("MPI_LIBS", "."), launch.setting("MPI_LIBS"))


@tap.test
def old_architectures():
    """architectures below 7.0, which CUDA 11 and 12 know, are left out or refused"""
    real = launch.setting("NVCC")
    if not shutil.which(real):
        raise tap.Skip("this build has no CUDA")
    known = "printf 'sm_%s\\n' 50 61 75 80 86"
    nvcc = script("nvcc", f'[ "$1" = --list-gpu-code ] && exec {known}; exec {real} "$@"')
    done = configure(f"NVCC={nvcc}")
    tap.equal(done.returncode, 0, done.stderr)
    tap.equal(
        re.findall(r",code=(\w+)", launch.setting("CUDA_ARCH", ".")),
        ["sm_75", "sm_80", "compute_80"],
    )
    assert "7.0 or later" in configure(f"NVCC={nvcc}", "--with-cuda-arch=60").stderr


tap.main()
