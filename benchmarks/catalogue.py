"""Times compiling and sweeping the whole catalogue for one toolchain, from an empty cache.

    python -m benchmarks.catalogue SPEC TARGET...

The cold sweep compiles its judges and computes the fp64 references. The warm one has both, and
translates and sweeps everything again.
"""

import argparse
import os
import resource
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

from kernels.check import check
from kernels.compile import compile_scope
from kernels.scope import Scope
from workers.toolchains import from_spec


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def measure(toolchain, target, cache):
    scope = Scope(targets=(target,))
    artifacts, compiling = timed(compile_scope, toolchain, scope)
    _, cold = timed(check, scope, artifacts, None)
    for folder in ("sweeps", "translations"):
        shutil.rmtree(cache / folder, ignore_errors=True)
    report, warm = timed(check, scope, artifacts, None)
    compiled = [each for each in report.lowerings if each.fingerprint]
    evidence = Counter(f"{each.evidence}, {each.coverage}" for each in compiled)
    print(
        f"{target}: {len(compiled)} of {len(report.lowerings)} lowerings compile: {dict(evidence)}"
    )
    print(f"  compile {compiling:.1f} s, cold sweeps {cold:.1f} s, warm sweeps {warm:.1f} s")
    print(f"  {sum(each.inputs for each in compiled):,} inputs", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec")
    parser.add_argument("targets", nargs="+")
    arguments = parser.parse_args()
    toolchain = from_spec(arguments.spec)
    # One small compile installs the toolchain in the usual cache, where it stays.
    compile_scope(
        toolchain, Scope(targets=("gfx942",), ops=("neg",), env={"RUN": str(time.time())})
    )
    for target in arguments.targets:
        with tempfile.TemporaryDirectory() as cache:
            os.environ["CHERRYGATE_CACHE"] = cache
            measure(toolchain, target, Path(cache))
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
