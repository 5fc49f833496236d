"""A report as JUnit XML: a suite for each target and a test case for each lowering."""

import re
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from app.reports import outline
from kernels.report import Finding, LoweringReport, Report

# A compiler's message may hold colour codes, which XML 1.0 cannot carry even when escaped.
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit(report: Report) -> str:
    """A new finding is a failure and a gap is an error, so only `pass` shows as green."""
    root = Element("testsuites", name="cherrygate")
    run = SubElement(root, "testsuite", name="verdict")
    case = SubElement(run, "testcase", classname="verdict", name=report.toolchain)
    if report.verdict == "pass":
        SubElement(case, "system-out").text = report.summary
    else:
        tag = "failure" if report.verdict == "fail" else "error"
        SubElement(case, tag, type=report.verdict, message=report.summary)
    by_target = sorted(report.lowerings, key=lambda each: each.target)
    for target, lowerings in groupby(by_target, key=lambda each: each.target):
        SubElement(root, "testsuite", name=target).extend(map(_case, lowerings))
    for group in (root, *root):
        _count(group)
    indent(root)
    return _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode", xml_declaration=True)) + "\n"


def _case(lowering: LoweringReport) -> Element:
    case = Element(
        "testcase", classname=f"{lowering.target}.{lowering.frontend}", name=outline.name(lowering)
    )
    if new := lowering.with_status("new"):
        message = "; ".join(f"{each.kind}: {outline.extent(each)}" for each in new)
        failure = SubElement(case, "failure", type=new[0].kind, message=message)
        failure.text = "\n".join(map(_describe, new))
    elif lowering.unproven:
        SubElement(case, "error", type="inconclusive", message=lowering.unproven)
    elif not lowering.inputs:
        SubElement(case, "skipped", message=f"{outline.outcome(lowering)}: not swept")
    others = [_describe(each) for each in lowering.findings if each.status != "new"]
    SubElement(case, "system-out").text = "\n".join(
        [f"{lowering.expression}: {outline.basis(lowering)}, {lowering.inputs:,} inputs", *others]
    )
    return case


def _describe(finding: Finding) -> str:
    title = f"{finding.status} {finding.kind}: {outline.extent(finding)}. {finding.message}"
    examples = (f"  {', '.join(each.inputs)}: {each.decimal}" for each in finding.examples)
    return "\n".join([title.strip(), *examples])


def _count(group: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for attribute, tag in tags.items():
        group.set(attribute, str(len(group.findall(f".//{tag}"))))
