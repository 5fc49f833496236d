import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.backports.pins import forms
from app.backports.pins.config import PinConfig
from kernels.errors import InputError

OLD, OTHER = "3e" * 20, "7a" * 20
COMMIT = PinConfig(path="triton.txt", form="commit", project="triton")
VERSION = PinConfig(path="triton.txt", form="version", package="triton")
REQUIREMENT = PinConfig(path="requirements.txt", form="requirement", package="pytorch_triton")
RELATED = PinConfig(path="related_commits", form="related_commits", project="audio", name="ao")
BAZEL = PinConfig(path="revision.bzl", form="bazel", project="xla")

FILES = [
    (COMMIT, "# Keep in step with the version file\n{}\n"),
    (VERSION, "{}  # the compiler\n"),
    (
        REQUIREMENT,
        "# pytorch-triton==1.0\npytorch-triton-rocm==2.0\n"
        "PyTorch.Triton[tests] == {} ; sys_platform == 'linux' \\\n    --hash=sha256:00\n",
    ),
    (
        RELATED,
        "ubuntu|pytorch|ao|main|{0}|https://example.com/ao\n"
        "centos|pytorch|ao|main|{0}|https://example.com/ao\n"
        f"ubuntu|pytorch|torchao|main|{OTHER}|https://example.com/torchao\n",
    ),
    (
        BAZEL,
        f'# XLA_COMMIT = "{OTHER}"\nROCM_XLA_COMMIT = "{OTHER}"\n'
        'XLA_COMMIT = "{}"\nXLA_SHA256 = "00"\n',
    ),
]
hashes = st.text("0123456789abcdef", min_size=7, max_size=40)
versions = st.from_regex(r"[1-9]\.[0-9]\.[0-9](\+rocm[1-9])?", fullmatch=True)


@st.composite
def ways_to_save(draw):
    bom = draw(st.sampled_from(["", "\ufeff"]))
    newline = draw(st.sampled_from(["\n", "\r\n", "  \n", "\t\r\n", "\n\n"]))
    last_newline = draw(st.booleans())

    def save(text):
        text = text if last_newline else text.removesuffix("\n")
        return (bom + text.replace("\n", newline)).encode()

    return save


@pytest.mark.parametrize(("pin", "template"), FILES, ids=[pin.form for pin, _ in FILES])
@given(data=st.data(), save=ways_to_save(), upper=st.booleans())
def test_a_pin_is_read_and_written_however_it_was_saved(pin, template, data, save, upper):
    old, new = (data.draw(versions if pin.package else hashes) for _ in range(2))
    content = save(template.format(old.upper() if upper else old))
    assert forms.read(pin, content) == old
    assert forms.write(pin, content, new) == save(template.format(new))


@given(st.sampled_from([pin for pin, _ in FILES]), st.binary() | st.text().map(str.encode))
def test_any_bytes_give_a_value_that_is_there_or_a_message(pin, content):
    try:
        outcome = forms.read(pin, content)
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(pin.path) or outcome[0].encode() in content.lower()


@pytest.mark.parametrize(
    ("pin", "content", "message"),
    [
        (COMMIT, b"", "has no commit"),
        (COMMIT, b"release/3.5.x\n", "where a commit's hash belongs"),
        (COMMIT, b"3e3e\n", "where a commit's hash belongs"),
        (COMMIT, f"{OLD}\n{OTHER}\n".encode(), "has both"),
        (COMMIT, f"{OLD}\r\n".encode("utf-16"), "not UTF-8"),
        (VERSION, b"<<<<<<< HEAD\n3.4.0\n=======\n3.5.0\n>>>>>>> fix\n", "conflict markers"),
        (VERSION, b"3.5.1 --index-url elsewhere\n", "where a version belongs"),
        (REQUIREMENT, b"pytorch-triton>=3.5\n", "has no line `pytorch-triton==VERSION`"),
        (REQUIREMENT, b"numpy\rpytorch-triton==3.5.1\r", "CR alone"),
        (REQUIREMENT, b"pytorch-triton==3.5.*\n", "where a version belongs"),
        (RELATED, f"u|p|ao|main|{OLD}|url\nc|p|ao|main|{OTHER}|url\n".encode(), "has both"),
        (RELATED, f"u|p|apex|main|{OLD}|url\n".encode(), "has no row for ao"),
        (BAZEL, b'LLVM_COMMIT = "3e3e3e3e"\n', "has no XLA_COMMIT"),
    ],
)
def test_a_bad_pin_file_is_named_with_the_cause(pin, content, message):
    with pytest.raises(InputError, match=f"^{pin.path} .*{message}"):
        forms.read(pin, content)


def test_a_version_file_keeps_its_form_unless_it_is_broken():
    assert forms.write_version(b"\xef\xbb\xbf3.4.0\r\n", "3.4.1") == b"\xef\xbb\xbf3.4.1\r\n"
    assert forms.write_version(b"<<<<<<< a\n3.4.0\n=======\n>>>>>>> b\n", "3.4.1") == b"3.4.1\n"


def test_a_version_is_found_in_a_python_module():
    module = b'"""isort:skip_file"""\n__version__ = \'3.2.0\'\n\nfrom . import language\n'
    assert forms.read_version("python/triton/__init__.py", module) == "3.2.0"
