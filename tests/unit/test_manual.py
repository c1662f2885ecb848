# SPDX-License-Identifier: GPL-2.0
"""The options, --help, the manual and the completion agree, and the manual's links work."""

import functools
import re
import subprocess

import pytest

from lab.perf import PERFS
from vm import build, tools
from vm.paths import BUILD, SOURCE

OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")
TABLE = (SOURCE / "userspace/options/table.c").read_text()
COMMANDS = re.findall(r'^\t\[COMMAND_\w+\] = \{\n\t\t"(\w+)"',
                      (SOURCE / "userspace/options/commands.c").read_text(), re.M)
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in SOURCE.glob("docs/*.md"))]

# What bash does at a tab, for the words after the script's name.
COMPLETE = """
    . /usr/share/bash-completion/bash_completion; . "$0"
    COMP_WORDS=("$@") COMP_LINE=$* COMP_CWORD=$(($# - 1)); COMP_POINT=${#COMP_LINE}
    _perfnet; printf '%s\\n' "${COMPREPLY[@]}"
"""


def output(*argv, **how):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


@functools.cache
def page(name):
    build.make_target("man")
    return re.sub(".\b", "", output("mandoc", "-Tascii", "-Owidth=200", BUILD / "man" / name))


def in_help(command):
    """The options that --help describes, with their other spellings."""
    text = output(build.host_program(), *command.split(), "--help-all")
    entries = re.findall(r"^  ((?:-\w, )?-[\w-]+)|\(also (--[\w-]+)\)", text, re.M)
    return set(OPTION.findall(" ".join(sum(entries, ())))) - {"-h", "--help"}


def complete(line, folder=SOURCE):
    return set(output("bash", "-c", COMPLETE, SOURCE / "packaging/completion.bash",
                      build.host_program(), *line.split(" "), cwd=folder).split())


def test_table_help_and_man_page_have_the_same_options():
    rows = re.findall(r"""^\t\{ (?:0|'(\w)'), (?:NULL|"([\w-]+)")""", TABLE, re.M)
    table = {f"-{letter}" for letter, _ in rows if letter} | \
        {f"--{name}" for _, name in rows if name} | {"--version"}
    assert len(table) > 60
    assert set().union(*map(in_help, ["", *COMMANDS])) == table

    build.make_target("man")
    terms = re.findall(r"^\.TP\n(\\fB\\-.*)", (BUILD / "man/perfnet.1").read_text(), re.M)
    described = OPTION.findall(re.sub(r"\\f[BR]|\\", "", " ".join(terms)))
    assert set(described) - {"-h", "--help", "--help-all"} == table


def test_every_command_is_described_and_completed():
    section = page("perfnet.1").split("\nCOMMANDS\n")[1].split("\nOPTIONS\n")[0]
    assert set(re.findall(r"^ {7}(\w+)", section, re.M)) == complete("") == set(COMMANDS)
    assert len(COMMANDS) >= 8


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_completion_offers_a_commands_options(command):
    assert complete(f"{command} -".strip()) - {"-h", "--help"} == in_help(command)


@pytest.mark.parametrize("line, offered", [
    ("--remote stat re", "receive record repair"),
    ("--remote h record --call-graph ", "fp unwind dwarf lbr"),
    ("--remote h record -o stat --no-buf", "--no-buffering"),
    ("--remote h sched r", "record"),
    ("--remote h kmem --page record --call-g", "--call-graph"),
    ("--remote h stat record --per-co", "--per-core"),
    ("compare a.data a.d", "a.data"),
    ("--remote h record --switch-output --max", "--max-size"),
    ("--remote h record -ago a", "a.data a.folder"),
    ("--remote h record ls -", ""),
    ("--remote h record -- -", ""),
    ("--module a", "a.data a.folder"),
    ("receive --serve a", "a.folder"),
    ("receive -F ", ""),
    ("repair a.d", "a.data"),
])
def test_completion_knows_where_it_is(tmp_path, line, offered):
    (tmp_path / "a.data").touch()
    (tmp_path / "a.folder").mkdir()
    assert complete(line, tmp_path) == set(offered.split())


@pytest.mark.parametrize("command", ["record", "stat"])
def test_the_table_of_perfs_options_is_true_and_whole(host, command):
    text = (SOURCE / "docs/options.md").read_text().split("## Compared with perf")[1]
    rows = [line.split("|") for line in text.splitlines() if line.startswith("| ")]
    lacks = {name for row in rows if command in row[1] for name in OPTION.findall(row[2])}
    for name in lacks:
        assert "is not supported" in host.run("--remote", "h", command, name, status=2).stderr

    for perf in PERFS:
        usage = host.spawn(tools.launcher(perf, "perf"), command, "-h").wait(None).stderr
        names = set(sum(re.findall(r"^ +(?:(-\w), )?(--[\w-]+|-\w)", usage, re.M), ())) - {""}
        assert len(names) > 50 and names <= in_help(command) | lacks


def test_perfnet_vms_help_and_page_have_the_same_options():
    build.make_target("userspace")
    listed = set(re.findall(r"^  (--[\w-]+)", output(BUILD / "perfnet-vm", "--help"), re.M))
    assert len(listed) > 10 and listed - {"--version"} <= set(OPTION.findall(page("perfnet-vm.1")))


def test_the_modules_page_has_every_parameter():
    sources = "".join(path.read_text() for path in (SOURCE / "module").rglob("*.c"))
    section = page("perfnet.4").split("\nPARAMETERS\n")[1].split("\nTHE DEVICE\n")[0]
    assert set(re.findall(r"^ {7}(\w+)=", section, re.M)) == \
        set(re.findall(r"^MODULE_PARM_DESC\((\w+)", sources, re.M))


def test_the_headers_page_declares_every_function_as_it_is(tmp_path):
    header = (SOURCE / "userspace/include/perfnet/perf_printf.h").read_text()
    declarations = re.findall(r"^ +((?:int|void) (\w+)\(.*\);)$", page("perf_printf.3"), re.M)
    assert {name for _, name in declarations} == \
        set(re.findall(r"^static inline .*\b(perf_\w*[a-z])\(", header, re.M))

    example = page("perf_printf.3").split("\nEXAMPLES\n")[1].split("\nSEE ALSO\n")[0]
    output("cc", "-Wall", "-Werror", "-Iinclude/uapi", "-Iuserspace/include", "-xc", "-",
           "-o", tmp_path / "example", cwd=SOURCE,
           input=example + "".join(line for line, _ in declarations))


def prose(path):
    """A Markdown page without its code blocks."""
    return re.sub(r"^```.*?^```$|^    [^\n]*", "", path.read_text(), flags=re.M | re.S)


def anchors_of(path):
    """The anchors that GitHub and GitLab give the headings."""
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(path), re.M)]


def links_of(path):
    """The file and the anchor of each relative link."""
    for link in re.findall(r"\]\((?!\w+://)([^)]*)\)", prose(path)):
        file, _, anchor = link.partition("#")
        yield (path.parent / file).resolve() if file else path, anchor


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_to_a_file_and_to_one_heading(name):
    assert not [(str(file), anchor) for file, anchor in links_of(SOURCE / name)
                if not file.exists() or anchor and anchors_of(file).count(anchor) != 1]


def test_the_readme_links_to_every_page():
    linked = {file for file, _ in links_of(SOURCE / "README.md")}
    assert len(PAGES) > 10
    assert {(SOURCE / name).resolve() for name in PAGES[1:]} <= linked


def test_every_page_that_the_source_cites_exists():
    folders = "debian docs include kunit module packaging scripts tests userspace".split()
    files = [path for name in folders for path in (SOURCE / name).rglob("*")
             if path.is_file() and path.suffix != ".pyc"]
    cited = {(name, str(path)) for path in files
             for name in re.findall(r"\bdocs/[\w-]+\.md", path.read_text(errors="replace"))}
    assert cited
    assert not [(name, path) for name, path in cited if name not in PAGES]


def test_the_architecture_page_names_only_functions_and_files_that_exist():
    text = (SOURCE / "docs/architecture.md").read_text()
    paths = [path for folder in ("module", "userspace", "include", "tests", "scripts")
             for path in (SOURCE / folder).rglob("*") if path.suffix in (".c", ".h", ".py")]
    code = "".join(path.read_text() for path in paths)
    functions = set(re.findall(r"`(\w+)\(\)`", text)) - {"perf_event_create_kernel_counter"}
    files = set(re.findall(r"`([\w/]+\.(?:[ch]|py))`", text))
    assert len(functions) > 25 and not [name for name in functions if f"{name}(" not in code]
    assert not [name for name in files if not any(path.match(name) for path in paths)]
