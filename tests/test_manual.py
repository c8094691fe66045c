"""The manual's examples. In a `console` block, the lines after a command must be in its output."""

import os
import re
import shutil

from support import archive, launch, tap

PAGES = [
    str(page.relative_to(launch.SOURCE))
    for page in [launch.SOURCE / "README.md", *sorted(launch.SOURCE.glob("docs/*.md"))]
    if "```console" in page.read_text("utf-8")
]


def check(line, shown=""):
    """Columns may be spaced otherwise. What is shown also tells the exit status."""
    if not shutil.which("gnuplot"):
        line = re.sub(r"--plot \S+", "", line)
    line = line.replace("mpirun", " ".join(launch.MPIEXEC))
    done = launch.execute(["sh", "-c", line], env={"PATH": f"{launch.BUILD}:{os.environ['PATH']}"})
    printed = {tuple(text.split()) for text in (done.stdout + done.stderr).splitlines()}
    lines = {tuple(text.split()) for text in shown.splitlines()}
    status = 3 if ("equal", "false") in lines else int(shown.startswith("cudist: "))
    tap.equal(done.returncode, status, f"{line}: {done.stderr}")
    assert lines <= printed, f"{line}: {done.stdout}{done.stderr}"
    assert "cudist: warning" not in done.stderr or " scale " in line or " report " in line, (
        done.stderr
    )


@tap.each(PAGES)
def examples(page):
    """the examples in {0} run as shown"""
    archive.write()
    blocks = re.findall(r"```console\n(.*?)```", (launch.SOURCE / page).read_text("utf-8"), re.S)
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.M)
    assert steps, f"{page} has no example"
    for line, shown in steps:
        check(re.sub(r"^cudist (?=.* -o )", "cudist -f ", line), shown)


@tap.test
def help_examples():
    """each command's --help has a sentence and an example that runs"""
    archive.write()
    for command in re.findall(r"^  ([a-z]+) ", launch.text("--help"), re.M):
        _, sentence, example, *_ = launch.text(command, "--help").split("\n\n")
        assert re.fullmatch(r"[A-Z].*\.", sentence, re.S), sentence
        assert example.startswith(f"Example: cudist {command}"), example
        check(example.removeprefix("Example: "))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@tap.test
def links():
    """every link within the manual leads to a page and a heading"""
    for page in [*launch.SOURCE.glob("*.md"), *launch.SOURCE.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists() and anchor in ["", *(anchor and anchors(target))], (page, anchor)


tap.main()
