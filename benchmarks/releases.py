"""Checks each Triton release against the one before it, and lists every new finding.

    python -m benchmarks.releases --target gfx942 3.5.1 3.6.0 3.7.0

A release is a version, or a folder that `cherrygate compile` wrote. For an AMD target it also
counts the lowerings that can be emulated.
"""

import argparse
from collections import Counter
from itertools import pairwise
from pathlib import Path

from kernels.artifacts import Artifacts
from kernels.check import check
from kernels.compile import compile_scope
from kernels.emulate import UnsupportedError
from kernels.emulate.translate import translate
from kernels.lowering import Kernel
from kernels.scope import Scope
from kernels.targets import TARGETS
from workers.toolchains import from_spec


def artifacts_of(release, scope):
    if Path(release).is_dir():
        return Artifacts.load(Path(release))
    return compile_scope(from_spec(f"triton=={release}"), scope)


def show_release(artifacts, scope):
    manifest, target = artifacts.manifest, TARGETS[scope.targets[0]]
    lowerings = [each for each in manifest.lowerings if each.probe.target == target.name]
    kernels = [each.result for each in lowerings if isinstance(each.result, Kernel)]
    itself = check(scope, artifacts, artifacts)
    swept = sum(bool(each.inputs) for each in itself.lowerings)
    line = f"{manifest.toolchain} on {target.name}: {len(kernels)} of {len(lowerings)} compile"
    refusals = Counter()
    if target.vendor == "amd":
        for kernel in kernels:
            try:
                translate(kernel, artifacts.store, target, caller="")
            except UnsupportedError as error:
                refusals[str(error)] += 1
        line += f", {len(kernels) - refusals.total()} can be emulated"
    print(f"{line}; against itself {itself.verdict} with {swept} sweeps", flush=True)
    for reason, count in refusals.most_common():
        print(f"  {count} x {reason}")


def show_step(base, candidate, scope):
    report = check(scope, candidate, base)
    evidence = Counter(each.evidence for each in report.lowerings if each.fingerprint)
    statuses = Counter(finding.status for each in report.lowerings for finding in each.findings)
    print(f"\n{report.baseline} -> {report.toolchain} on {scope.targets[0]}: {report.verdict}")
    print(f"  lowerings {dict(evidence)}, findings {dict(statuses)}")
    for gap in report.gaps:
        print(f"  unproven: {gap}")
    for each in report.lowerings:
        for finding in each.with_status("new"):
            detail = finding.examples[0].decimal if finding.examples else finding.message[:80]
            if finding.kind == "accuracy" and each.base_accuracy:
                detail += f" (worst {each.base_accuracy.worst_ulp:.3g} ulp before,"
                detail += f" {each.accuracy.worst_ulp:.3g} after)"
            print(
                f"  {each.op:24} {each.dtype} {each.form:6} {finding.kind:9}"
                f" {finding.count:>13,}  {detail}",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", required=True, choices=TARGETS)
    parser.add_argument("releases", nargs="+", help="oldest first")
    arguments = parser.parse_args()
    for target in arguments.target:
        scope = Scope(targets=(target,))
        releases = [artifacts_of(release, scope) for release in arguments.releases]
        for artifacts in releases:
            show_release(artifacts, scope)
        for base, candidate in pairwise(releases):
            show_step(base, candidate, scope)


if __name__ == "__main__":
    main()
