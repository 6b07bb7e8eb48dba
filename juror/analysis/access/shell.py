"""Follow a shell script through its syntax tree, as far as its values can be worked out."""

import functools
import re
from collections.abc import Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from juror.analysis.access.heredocs import INLINE, inline_heredocs
from juror.analysis.access.model import AccessKind
from juror.analysis.access.process import UNKNOWN, VALUE_LIMIT, CommandState, Exit
from juror.analysis.access.programs import run_program, set_arguments
from juror.analysis.access.words import Expander, source

_REDIRECTS = ("file_redirect", "herestring_redirect")
_RUNS_ITS_INPUT = re.compile(r"(?:python[\d.]*|bash|sh|node)(?:\s+-[^\scm]*)*\s*(?:<|$)")


class _Leave(Exception):
    """``exit``, ``return``, ``break`` or ``continue`` was certainly reached."""

    def __init__(self, word: str) -> None:
        self.word = word


def run_shell(process: CommandState, script: str) -> Exit:
    tree = Parser(_bash()).parse(inline_heredocs(script).encode(errors="replace") + b"\n")
    return _Shell(process, {}).contained(tree.root_node.children)


@functools.cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


class _Shell:
    def __init__(self, process: CommandState, functions: dict[str, Node]) -> None:
        self._process = process
        self._functions = functions
        self._expand = Expander(process, self._substitution)
        #: How many conditions of unknown value the current command depends on.
        self._guesses = 0

    def contained(self, nodes: Sequence[Node], stdin: str | None = None) -> Exit:
        try:
            return self._sequence(nodes, stdin)
        except _Leave:
            return Exit()

    def _fork(self) -> "_Shell":
        return _Shell(self._process.child(), self._functions)

    def _sequence(self, nodes: Sequence[Node], stdin: str | None = None) -> Exit:
        ends = [
            self._run(node, stdin) for node in nodes if node.is_named and node.type != "comment"
        ]
        return _joined(ends)

    def _run(self, node: Node, stdin: str | None = None, redirects: Sequence[Node] = ()) -> Exit:
        self._process.notes.spend()
        if node.type == "redirected_statement":
            own = [child for child in node.children if child.type in _REDIRECTS]
            body = node.child_by_field_name("body")
            if body is None:
                return self._redirected(None, stdin, own)
            return self._run(body, stdin, [*own, *redirects])
        if node.type == "list":
            left, *_, right = (child for child in node.named_children if child.type != "comment")
            both = any(child.type == "&&" for child in node.children)
            return self._chain(self._run(left, stdin), both, right, redirects)
        if node.type == "pipeline":
            return self._pipeline(node.named_children, stdin, redirects)
        if node.type == "command":
            redirects = [*(c for c in node.children if c.type in _REDIRECTS), *redirects]
        return self._redirected(node, stdin, redirects) if redirects else self._plain(node, stdin)

    def _plain(self, node: Node, stdin: str | None, extra: Sequence[str] = ()) -> Exit:
        match node.type:
            case "command":
                return self._command(node, stdin, extra)
            case "variable_assignment":
                return self._assign(node, self._process)
            case "subshell":
                return self._fork().contained(node.children, stdin)
            case "if_statement" | "elif_clause":
                return self._if(node.children)
            case "for_statement" | "while_statement":
                return self._loop(node, stdin)
            case "negated_command":
                ok = self._sequence(node.children, stdin).ok
                return Exit(None if ok is None else not ok)
            case "test_command":
                return run_program(self._process, ["test", *self._test_words(node)], None)
            case "function_definition":
                self._functions[source(node.child_by_field_name("name"))] = node.children[-1]
                return Exit(True, "")
        return self._other(node, stdin)

    def _other(self, node: Node, stdin: str | None) -> Exit:
        if node.type == "command_substitution":
            return Exit(out=self._substitution(node))
        if node.type == "case_item":
            return self._perhaps(node.children, likely=False)
        if node.type == "file_redirect":  # As in $(<file).
            return self._redirected(None, stdin, [node])
        return self._sequence(node.children, stdin)

    def _redirected(self, node: Node | None, stdin: str | None, redirects: Sequence[Node]) -> Exit:
        process, extra, targets = self._process, [], []
        for redirect in redirects:
            if redirect.type != "file_redirect":
                stdin = self._expand.text(redirect.children[-1]) + "\n"
                continue
            operator = next(child.type for child in redirect.children if not child.is_named)
            given = redirect.children_by_field_name("destination")
            target, *rest = [word for part in given for word in self._expand.words(part)] or [""]
            extra += rest
            if target.startswith(INLINE):
                stdin = target.removeprefix(INLINE)
            elif operator == "<":
                runs = node is not None and _RUNS_ITS_INPUT.match(source(node))
                process.touch(target, AccessKind.EXECUTE if runs else AccessKind.READ)
                stdin = process.notes.written.get(process.resolve(target))
            elif not operator.endswith(("&", "-")):
                of_stdout = source(redirect.child_by_field_name("descriptor")) in ("", "1")
                targets.append((target, operator.endswith(">>"), of_stdout))
        with process.branch(captured=any(of_stdout for *_, of_stdout in targets)):
            end = self._plain(node, stdin, extra) if node else Exit(out=stdin)
        for target, append, of_stdout in targets:
            process.write(target, end.out if of_stdout else None, append=append)
        return Exit(end.ok, "") if any(of_stdout for *_, of_stdout in targets) else end

    def _command(self, node: Node, stdin: str | None, extra: Sequence[str]) -> Exit:
        assignments = [child for child in node.children if child.type == "variable_assignment"]
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        argv = [*(word for part in parts for word in self._expand.words(part)), *extra]
        if argv and argv[0] in ("exit", "return", "break", "continue"):
            if not self._guesses:
                raise _Leave(argv[0])
            return Exit()
        if argv and argv[0] in self._functions:
            inner = self._fork()
            set_arguments(inner._process, argv)
            return inner.contained([self._functions[argv[0]]], stdin)
        process = self._process.child() if assignments else self._process
        for assignment in assignments:
            self._assign(assignment, process)
        return run_program(process, argv, stdin)

    def _assign(self, node: Node, process: CommandState) -> Exit:
        value = self._expand.text(node.child_by_field_name("value"))
        name = source(node.child_by_field_name("name"))
        if any(child.type == "+=" for child in node.children):
            value = process.env.get(name, "") + value
        if process.likely or name not in process.env:
            process.env[name] = value[:VALUE_LIMIT]
        return Exit(True, "")

    def _substitution(self, node: Node) -> str:
        inner = self._fork()
        with inner._process.branch(captured=True):
            out = inner.contained(node.children).out
        return UNKNOWN if out is None or node.type != "command_substitution" else out.rstrip("\n")

    def _pipeline(self, stages: Sequence[Node], stdin: str | None, outer: Sequence[Node]) -> Exit:
        end = Exit(out=stdin)
        for stage in stages:
            last = stage == stages[-1]
            with self._process.branch(captured=not last):
                end = self._run(stage, end.out, outer if last else ())
        return end

    def _chain(self, left: Exit, both: bool, right: Node, redirects: Sequence[Node]) -> Exit:
        """``left && right`` if ``both``, else ``left || right``."""
        if left.ok is not None:
            return _joined([left, self._run(right, None, redirects)]) if left.ok == both else left
        self._guesses += 1
        with self._process.branch(likely=both and not self._process.output.failed):
            end = self._run(right, None, redirects)
        self._guesses -= 1
        return Exit(end.ok if end.ok is not both else None)

    def _if(self, children: Sequence[Node]) -> Exit:
        """``children`` run from ``if`` or ``elif`` to the end of the statement."""
        types = [child.type for child in children]
        then = types.index("then") if "then" in types else len(types)
        rest = next((at for at, name in enumerate(types) if name.endswith("_clause")), len(types))
        ok = self._sequence(children[:then]).ok
        end = Exit(True, "")
        if ok is not False:
            body = children[then:rest]
            end = self._sequence(body) if ok else self._perhaps(body, likely=True)
        if ok is not True and children[rest:]:
            other = [*children[rest].children, *children[rest + 1 :]]
            with self._process.branch(likely=ok is False):
                self._guesses += ok is None
                end = self._if(other) if types[rest] == "elif_clause" else self._sequence(other)
                self._guesses -= ok is None
        return Exit() if ok is None else end

    def _perhaps(self, nodes: Sequence[Node], *, likely: bool) -> Exit:
        self._guesses += 1
        with self._process.branch(likely=likely):
            self._sequence(nodes)
        self._guesses -= 1
        return Exit()

    def _loop(self, node: Node, stdin: str | None) -> Exit:
        body = node.children_by_field_name("body")
        condition = node.children_by_field_name("condition")
        if node.type == "for_statement":
            name = source(node.child_by_field_name("variable"))
            given = node.children_by_field_name("value")
            values = [word for part in given for word in self._expand.words(part)]
        elif condition and "read" in source(condition[0]).split():
            name = source(condition[0]).split()[-1]
            values = [UNKNOWN] if stdin is None else stdin.splitlines()
        else:
            if self._sequence(condition).ok is False and node.children[0].type == "while":
                return Exit(True, "")
            return self._perhaps(body, likely=True)
        ends = []
        for value in values:
            self._process.env[name] = value
            try:
                ends.append(self._sequence(body))
            except _Leave as leave:
                if leave.word in ("exit", "return"):
                    raise
                ends.append(Exit())
                if leave.word == "break":
                    break
        return _joined(ends)

    def _test_words(self, node: Node) -> list[str]:
        if node.type == "test_command" or node.type.endswith("_expression"):
            inner = node.children[1:-1] if node.type == "test_command" else node.children
            return [word for child in inner for word in self._test_words(child)]
        return [self._expand.text(node)]


def _joined(ends: Sequence[Exit]) -> Exit:
    printed = [end.out for end in ends if end.out is not None]
    out = "".join(printed)[:VALUE_LIMIT] if len(printed) == len(ends) else None
    return Exit(ends[-1].ok if ends else True, out)
