"""The manual's examples. In a `console` block, the lines after a command must be in its output."""

import os
import re
import shutil

from support import launch, tap

PAGES = ["README.md", "docs/commands.md", "docs/scaling.md"]


@tap.each(PAGES)
def examples(page):
    """the examples in {0} run as shown"""
    blocks = re.findall(r"```console\n(.*?)```", (launch.SOURCE / page).read_text("utf-8"), re.S)
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.M)
    assert steps
    for line, shown in steps:
        if not shutil.which("gnuplot"):
            line = re.sub(r"--plot \S+", "", line)
        line = line.replace("mpirun", " ".join(launch.MPIEXEC))
        done = launch.execute(
            ["sh", "-c", line], env={"PATH": f"{launch.BUILD}:{os.environ['PATH']}"}
        )
        printed = (done.stdout + done.stderr).splitlines()
        tap.equal(done.returncode, int(shown.startswith("cudist: ")), f"{line}: {done.stderr}")
        assert set(shown.splitlines()) <= set(printed), f"{line}: {printed}"


tap.main()
