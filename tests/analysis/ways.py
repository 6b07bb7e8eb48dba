"""Ways to reach a skill's file, and commands that only seem to.

Each way has files of its own, so that one trial can take them all. ``@`` stands for the skill's
folder, and ``N`` for the way's number.
"""

import re
from dataclasses import dataclass
from pathlib import Path

SKILL = "kit"


@dataclass
class Way:
    name: str
    command: str
    #: The accesses that it makes, as "kind path".
    makes: tuple = ()
    #: Those that no command names, so that only the file system can see them.
    unnamed: tuple = ()
    #: Whether it can be followed without a copy of the skill.
    blind: bool = True
    #: The trajectory alone gets it wrong.
    needs_filesystem: bool = False

    def numbered(self, number):
        def fill(text):
            return re.sub(r"(?<=[a-z])N(?![A-Za-z])", str(number), text)

        self.command, self.number = fill(self.command), number
        self.makes, self.unnamed = tuple(map(fill, self.makes)), tuple(map(fill, self.unnamed))
        return self

    def at(self, folder):
        return self.command.replace("@", folder).replace("[AT]", "@")


def way(name, command, *makes, **options):
    return Way(name, command, makes, **options)


DOC, PY, SH, DATA = "docsN/aN.md", "scripts/toolN.py", "scripts/runN.sh", "assets/dataN.csv"
OTHER = "docsN/bN.md"
READ, BOTH = f"read {DOC}", (f"read {DOC}", f"read {OTHER}")
RUN, IMPORT = f"execute {PY}", f"import {PY}"

REACHING = [
    way("cat", f"cat @/{DOC}", READ),
    way("head", f"head -n 2 @/{DOC}", READ),
    way("sed", f"sed -n '1,3p' @/{DOC}", READ),
    way("awk", f"awk -F, '{{print $1}}' @/{DATA}", f"read {DATA}"),
    way("pipe", f"cat @/{DOC} | wc -l", READ),
    way("stdin", f"sort < @/{DOC}", READ),
    way("script on stdin", f"python3 -u < @/{PY}", RUN),
    way("data on stdin", f"python3 -c 'print(input())' < @/{DATA}", f"read {DATA}"),
    way("while read", f'while read -r line; do echo "$line"; done < @/{DOC}', READ),
    way("cd", "cd @/docsN && cat aN.md", READ),
    way("dot dot", f"cd @/scripts; cat ../{DOC}", READ),
    way("cd back", f"cd @; cd /; cd - >/dev/null; cat {DOC}", READ),
    way("subshell", f"(cd @ && cat {DOC}); cat {OTHER}", READ),
    way("variable", f'D=@; F="$D/{DOC}"; cat "${{F}}"', READ),
    way("default", f'cat "${{NOT_SET:-@}}/{DOC}"', READ),
    way("trimmed", f'F=@/{DOC}; cat "${{F%/*}}/bN.md"', f"read {OTHER}"),
    way("array", f'FS=(@/{DOC} @/{OTHER}); cat "${{FS[[AT]]}}"', *BOTH),
    way("loop", 'for f in aN bN; do cat "@/docsN/$f.md"; done', *BOTH),
    way("glob", "cat @/docsN/*.md", *BOTH, blind=False),
    way("glob loop", 'for f in @/docsN/*; do head -3 "$f"; done', *BOTH, blind=False),
    way("braces", "cat @/docsN/{aN,bN}.md", *BOTH),
    way("substitution", f'echo "$(cat @/{DOC})"', READ),
    way("backticks", f"X=`python3 @/{PY}`; echo $X", RUN),
    way("read form", f'echo "$(<@/{DOC})"', READ),
    way("dirname", f'cat "$(dirname @/{DOC})/bN.md"', f"read {OTHER}"),
    way("process substitution", f"cat <(tail -n 3 @/{DOC})", READ),
    way("function", f'show() {{ cat "$1"; }}; show @/{DOC}', READ),
    way("if", f"if [ -f @/{DOC} ]; then cat @/{DOC}; else cat @/{OTHER}; fi", READ),
    way("fallback", f"cat @/docsN/none.md 2>/dev/null || cat @/{DOC}", READ, blind=False),
    way("find exec", r"find @/docsN -name 'a*.md' -exec cat {} \;", READ, blind=False),
    way("xargs", "find @/docsN -type f | xargs cat", *BOTH, blind=False),
    way("find result", "cat $(find @ -name bN.md | head -1)", f"read {OTHER}", blind=False),
    way("grep", f"grep -A 1 absent @/{DOC}", f"search {DOC}"),
    way("grep -r", "grep -rn 'marker_aN' @/docsN", f"search {DOC}"),
    way("script", f"python3 @/{PY} --flag", RUN),
    way("shebang", "cd @/scripts && ./runN.sh", f"execute {SH}"),
    way("bash", f"bash -e @/{SH}", f"execute {SH}"),
    way("source", f". @/{SH}", f"execute {SH}"),
    way("PATH", "export PATH=@/scripts:$PATH; runN.sh", f"execute {SH}", blind=False),
    way("wrappers", f"env A=1 timeout 60 nice -n 1 python3 -u @/{PY}", RUN),
    way("bash -c", f"bash -c 'cd @ && cat \"$1\"' _ {DOC}", READ),
    way("eval", f"C='cat @/{DOC}'; eval \"$C\"", READ),
    way("python -c", 'cd @/scripts && python3 -c "import json; from toolN import work"', IMPORT),
    way("python -m", "cd @ && python3 -m scripts.toolN", RUN, blind=False),
    way("PYTHONPATH", "PYTHONPATH=@/scripts python3 -c 'import toolN'", IMPORT),
    way(
        "sys.path",
        "python3 - <<'END'\nimport sys\nsys.path.insert(0, '@/scripts')\nimport toolN\nEND",
        IMPORT,
    ),
    way(
        "pathlib",
        "D=@\npython3 <<END | head -1\nfrom pathlib import Path\n"
        f"print((Path('$D') / '{DOC}').read_text())\nEND",
        READ,
    ),
    way(
        "here-document and redirects",
        "cd @/scripts; python3 <<-'END' 2>&1 | tail -1; true\n\t# it's\n\tENDING = 1\n"
        "\timport toolN\n\tEND",
        IMPORT,
    ),
    way(
        "two here-documents",
        f"cat <<A >oneN.sh && cat <<'B' >twoN.sh\ncat \"@/{DOC}\"\nA\ncat @/{OTHER}\nB\nsh oneN.sh",
        READ,
    ),
    way(
        "here-document in a substitution",
        f'python3 -c "$(cat <<\'END\'\nopen("@/{DOC}").read()\nEND\n)"; cat "@/{OTHER}"',
        *BOTH,
    ),
    way("here-string", f"sh <<< 'cat @/{DOC}'", READ),
    way(
        "subprocess",
        f"python3 -c \"import subprocess, sys; subprocess.run([sys.executable, '@/{PY}'])\"",
        RUN,
    ),
    way(
        "own script",
        "cat > mineN.py <<'END'\nimport os, csv\nBASE = '@'\n"
        f"rows = list(csv.reader(open(os.path.join(BASE, '{DATA}'))))\nEND\npython3 mineN.py",
        f"read {DATA}",
    ),
    way("copy and run", f"cp @/{PY} copyN.py && python3 copyN.py", f"copy {PY}", RUN),
    way(
        "copy a folder",
        "cp -r @/docsN ownN && cat ownN/aN.md",
        f"copy {DOC}",
        f"copy {OTHER}",
        READ,
        blind=False,
    ),
    way("link", "ln -s @/docsN linkN && cat linkN/aN.md", READ),
    way("sed -i", f"sed -i 's/marker/changed/' @/{DOC}", f"edit {DOC}"),
    way("append", f"echo more >> @/{DOC}", f"edit {DOC}", blind=False),
    way(
        "a helper's import",
        "python3 @/scripts/outerN.py",
        "execute scripts/outerN.py",
        unnamed=(IMPORT,),
    ),
    way(
        "a helper's data",
        "python3 @/scripts/loaderN.py",
        "execute scripts/loaderN.py",
        unnamed=(f"read {DATA}",),
    ),
    way("a computed name", "cat @/$(echo docsN/aN.MD | tr MD md)", unnamed=(READ,)),
]

SEEMING = [
    way("ls", f"ls -l @/{DOC} && echo found"),
    way("find", "find @/docsN -name '*.md'"),
    way("stat", f"stat @/{DOC}; du -h @/{DOC}; test -f @/{DOC}"),
    way("echo", f"echo cat @/{DOC}"),
    way("comment", f"true # cat @/{DOC}"),
    way("text in a file", f"cat > noteN.txt <<'END'\ncat @/{DOC}\nEND"),
    way("script not run", f"echo 'python3 @/{PY}' > laterN.sh"),
    way("no such file", "cat @/docsN/missing.md"),
    way("no such script", "python3 @/scripts/missingN.py"),
    way("wrong folder", f"cd @/nowhere && cat ../{DOC}"),
    way("not on the path", "cd @ && python3 -c 'import toolN'"),
    way("same name", "echo 'my own notes' > aN.md && cat aN.md"),
    way("after false", f"false && cat @/{DOC}"),
    way("after a failure", f"python3 -c 'raise SystemExit(3)' && python3 @/{PY}"),
    way("after success", f"true || cat @/{DOC}"),
    way("after exit", f"exit 0; cat @/{DOC}"),
    way("a pattern", f"echo text | grep @/{DOC}"),
    way("search without a match", "grep -r absent @/docsN"),
    way("checksums", "md5sum @/docsN/*"),
    way("chmod", f"chmod +x @/{PY}"),
    way("only printed", f"python3 -c \"import os; print('@/{DOC}', os.path.exists('@/{DOC}'))\""),
    way("an error first", "cd @/scripts && python3 -c 'import absent_module\nimport toolN'"),
    way("an ignored argument", f"python3 -c 'pass' @/{DOC}", needs_filesystem=True, blind=False),
]
WAYS = [way.numbered(number) for number, way in enumerate([*REACHING, *SEEMING], start=10)]


def write_skill(folder: Path, ways=WAYS):
    files = {
        "SKILL.md": f"---\nname: {SKILL}\ndescription: Files to reach.\n---\n# Kit\n\nUse it.\n"
    }
    for n in (way.number for way in ways):
        files |= {
            f"docs{n}/a{n}.md": f"# First page {n}\n\nIt holds marker_a{n}.\n\nEnd of a{n} here.\n",
            f"docs{n}/b{n}.md": f"# Other page {n}\n\nIt holds marker_b{n}.\n\nEnd of b{n} here.\n",
            f"assets/data{n}.csv": f"name,value\nrow number {n},1\n",
            f"scripts/tool{n}.py": f"def work():\n    return {n}\n\n\nprint('ran', work())\n",
            f"scripts/run{n}.sh": f"#!/bin/sh\necho ran $((1 + {n}))\n",
            f"scripts/outer{n}.py": f"import tool{n}\n",
            f"scripts/loader{n}.py": "top = __file__.rpartition('scripts')[0]\n"
            f"open(top + 'assets/data{n}.csv').read()\n",
        }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755 if name.endswith(".sh") else 0o644)
