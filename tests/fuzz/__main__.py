"""Fuzz one parser with atheris: uv run --with atheris python -m tests.fuzz pebble --seconds 600

It exits 0 if the parser held, and else leaves the input that broke it in the folder that it names.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import mkdtemp

import atheris

parser = ArgumentParser("python -m tests.fuzz", description=__doc__)
parser.add_argument("parser", help="a function of tests/fuzz/parsers.py")
parser.add_argument("--seconds", type=int, default=600)
arguments = parser.parse_args()

# The hook stays, since filters and task types are imported when the input first names them.
atheris.instrument_imports(include=["engine"]).__enter__()
from tests.fuzz.parsers import SAMPLES  # noqa: E402

targets = {target.__name__: target for target in SAMPLES}
if (target := targets.get(arguments.parser)) is None:
    parser.error(f"choose among {', '.join(targets)}")
corpus = Path(mkdtemp(prefix=f"fuzz-{arguments.parser}-"))
for number, sample in enumerate(SAMPLES[target]):
    (corpus / str(number)).write_text(sample, encoding="utf-8")
    target(sample)
options = [
    f"-max_total_time={arguments.seconds}",
    "-timeout=120",
    f"-artifact_prefix={corpus}/",
    "-print_final_stats=1",
]
atheris.Setup([sys.argv[0], *options, str(corpus)], lambda data: target(data.decode(errors="replace")))
atheris.Fuzz()
