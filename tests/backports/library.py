"""A kernel library whose table of lowerings real Triton compiles."""

from tests.fixtures.service import Fork

TANH, FAST = "libdevice.tanh(x)", "libdevice.fast_tanhf(x)"
EMULATED = 'evidence = "emulated"\ncoverage = "sampled"\n'


def table(tanh=TANH, third="tl.div_rn(x, 3.0)"):
    """The entries are far enough apart to merge cleanly, and not to be each other's context."""
    return {
        "table.py": f'LOWERINGS = {{\n"tanh": "{tanh}",\n'
        + "#\n" * 9
        + f'"third": "{third}",\n}}\n'
    }


class Library(Fork):
    def __init__(self, folder, tanh=TANH, **options):
        super().__init__(folder, table(tanh) | {"triton.txt": "3.5.1\n"}, **options)

    def config(self, policy=EMULATED, *, audit=False, approximate="release/*"):
        return super().config(
            policy,
            f"""
            pins = [{{ path = "triton.txt", form = "version", package = "triton" }}]
            toolchain.lowering_code = ["table.py"]

            [projects.lib.lowerings]
            frontends = ["file"]
            table = "table.py"
            targets = ["gfx942"]
            ops = ["tanh", "third"]
            dtypes = ["fp32"]
            custom_ops = [{{ name = "third", expression = "x / 3", reference = "x / 3", ulp = 2 }}]
            audit = {str(audit).lower()}

            [[projects.lib.branch."{approximate}".overrides]]
            op = "tanh"
            contract = "approximate"
            reason = "Speed matters more here"
            """,
        )
