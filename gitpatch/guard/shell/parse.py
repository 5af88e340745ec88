"""Split a command line into its simple commands, each with the folder in which it would run."""

import os
import re
from collections.abc import Iterator
from glob import escape, iglob
from itertools import islice
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from gitpatch.anchors import to_bytes, to_text

_SHELLS = ("sh", "bash", "zsh", "dash")
_WRAPPERS = {
    "builtin": "",
    "command": "",
    "env": "uC",
    "exec": "a",
    "nice": "n",
    "nohup": "",
    "sudo": "ugCDhpRT",
    "time": "",
    "timeout": "sk",
}
"""The programs that run their arguments, and their options that take a value."""
_OWN_SHELL = ("subshell", "command_substitution", "process_substitution")
_CHAINS = ("list", "pipeline", "negated_command")
_CONDITIONAL = ("if_statement", "case_statement", "for_statement", "while_statement")
_SYSTEM_FOLDER = re.compile(r"^(?:/usr(?:/local)?|/opt/homebrew)?/bin/(?=[^/]*$)")
_MATCHES = 10_000
_NESTED_SHELLS = 8

Word = str | None
"""None if only the shell could tell its value."""


class Command(NamedTuple):
    """One simple command, without the wrappers in front of it."""

    program: Word
    arguments: list[Word]
    folder: str | None
    outputs: list[Word]
    """The files that it redirects into."""
    is_captured: bool = False
    """Its output goes to a pipe, a file or a substitution."""


def parse(line: str, folder: str) -> list[Command] | None:
    """Return the commands in the order of the line. None if it cannot be parsed."""
    try:
        return list(_Shell(folder, 0).script(line, is_captured=False))
    except (SyntaxError, RecursionError):
        return None


class _Shell:
    """Follows one shell's current folder."""

    def __init__(self, folder: str | None, depth: int) -> None:
        self._folder, self._depth = folder, depth

    def script(self, text: str, is_captured: bool) -> Iterator[Command]:
        root = Parser(Language(tree_sitter_bash.language())).parse(to_bytes(text)).root_node
        if root.has_error or self._depth > _NESTED_SHELLS:
            raise SyntaxError
        return self._walk(root, is_captured)

    def _walk(self, root: Node, is_captured: bool) -> Iterator[Command]:
        # A long `a && b && c` nests as deeply as it is long.
        waiting: list[tuple[Node, bool, list[Node]]] = [(root, is_captured, [])]
        while waiting:
            node, is_captured, redirects = waiting.pop()
            children = node.named_children
            if node.type == "command":
                yield from self._command(node, is_captured, redirects)
            elif node.type == "redirected_statement":
                body = node.child_by_field_name("body")
                own = [child for child in children if child != body]
                waiting.append((body or node.child(0) or node, is_captured, own + redirects))
            elif node.type in _CHAINS:
                # The grammar hangs the last command's redirections on the whole chain.
                is_piped = is_captured or node.type == "pipeline"
                waiting.append((children[-1], is_captured, redirects))
                waiting += ((child, is_piped, []) for child in reversed(children[:-1]))
            elif redirects:
                yield from self._redirected("", [], is_captured, redirects)
                waiting.append((node, True, []))
            elif node.type in _OWN_SHELL and node != root:
                inner = _Shell(self._folder, self._depth)
                yield from inner._walk(node, is_captured or node.type != "subshell")
            elif node.type in _CONDITIONAL and node != root:
                inner = _Shell(self._folder, self._depth)
                yield from inner._walk(node, is_captured)
                self._folder = self._folder if inner._folder == self._folder else None
            elif node.type == "function_definition" or _has_backticks(node):
                yield Command(None, [], self._folder, [])
            else:
                waiting += ((child, is_captured, []) for child in reversed(children))

    def _command(self, node: Node, is_captured: bool, redirects: list[Node]) -> Iterator[Command]:
        name = node.child_by_field_name("name")
        parts = [*(name.named_children if name else ()), *node.children_by_field_name("argument")]
        own = node.children_by_field_name("redirect")
        for part in (child for child in node.named_children if child not in own):
            yield from self._walk(part, True) if part.named_child_count else ()
        words = [word for part in parts for word in self._words(part)]
        program, *arguments = words or [""]
        yield from self._redirected(program, arguments, is_captured, own + redirects)

    def _redirected(
        self, program: Word, arguments: list[Word], is_captured: bool, redirects: list[Node]
    ) -> Iterator[Command]:
        outputs: list[Word] = []
        following: list[Node] = []
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                # What follows a here-document's start on its line hangs on it.
                redirects += redirect.children_by_field_name("redirect")
                more = redirect.children_by_field_name("argument")
                arguments += (word for part in more for word in self._words(part))
                following += (n for n in redirect.named_children if n not in (*redirects, *more))
                is_captured |= any(node.type == "pipeline" for node in following)
            elif destinations := redirect.children_by_field_name("destination"):
                following += destinations
                target, *more_words = (w for part in destinations for w in self._words(part))
                arguments += more_words
                operator = next(child.type for child in redirect.children if not child.is_named)
                if ">" in operator and not (
                    operator == ">&" and re.fullmatch(r"\d+|-", target or "")
                ):
                    outputs.append(target)
                    descriptor = redirect.child_by_field_name("descriptor")
                    is_captured |= descriptor is None or descriptor.text == b"1"
            else:
                following.append(redirect)
        yield from self._unwrapped(Command(program, arguments, self._folder, outputs, is_captured))
        for node in following:
            yield from self._walk(node, False)

    def _unwrapped(self, command: Command) -> Iterator[Command]:
        program, arguments = (
            command.program and _SYSTEM_FOLDER.sub("", command.program),
            command.arguments,
        )
        folder = command.folder
        while program in _WRAPPERS and (rest := _wrapped(program, arguments)):
            if program == "env" and "-C" in (options := arguments[: -len(rest)]):
                folder = changed_folder(folder, arguments[options.index("-C") + 1])
            program, arguments = rest[0] and _SYSTEM_FOLDER.sub("", rest[0]), rest[1:]
        script = _script_of(arguments) if program in _SHELLS else None
        if (command.outputs and folder != command.folder) or script:
            yield command._replace(program="", arguments=[])
            command = command._replace(outputs=[])
        if script:
            yield from _Shell(folder, self._depth + 1).script(script, command.is_captured)
            return
        yield command._replace(program=program, arguments=arguments, folder=folder)
        if program in ("cd", "pushd", "popd"):
            places = [a for a in arguments if a not in ("-P", "-L", "--")] or [
                os.path.expanduser("~")
            ]
            is_known = program != "popd" and places[0] != "-"
            self._folder = changed_folder(self._folder, places[0]) if is_known else None

    def _words(self, node: Node) -> list[Word]:
        """Return what an argument expands to."""
        pieces = node.named_children if node.type == "concatenation" else [node]
        literal = pattern = ""
        for piece in pieces:
            text = to_text(piece.text or b"")
            if piece.type in ("word", "number"):
                literal += re.sub(r"(?s)\\(.)", r"\1", text)
                pattern += re.sub(r"(?s)\\(.)", lambda found: escape(found[1]), text)
                continue
            is_plain = all(child.type == "string_content" for child in piece.named_children)
            if piece.type not in ("string", "raw_string") or not is_plain:
                return [None]
            inner = text[1:-1]
            inner = re.sub(r'\\([\\"$`])', r"\1", inner) if piece.type == "string" else inner
            literal, pattern = literal + inner, pattern + escape(inner)
        if [piece.text for piece in pieces].count(b"{") and "," in literal:
            return [None]
        if pieces[0].type == "word" and (pieces[0].text or b"").startswith(b"~"):
            literal, pattern = os.path.expanduser(literal), os.path.expanduser(pattern)
        if pattern == escape(literal) or self._folder is None or "\0" in pattern:
            return [literal]
        return [*sorted(islice(iglob(pattern, root_dir=self._folder), _MATCHES))] or [literal]


def _has_backticks(node: Node) -> bool:
    """Whether a here-document runs a command in a way that the grammar overlooks."""
    if node.type != "heredoc_body" or node.parent is None or b"`" not in (node.text or b""):
        return False
    start = next(child for child in node.parent.children if child.type == "heredoc_start")
    return not re.search(rb"['\"\\]", start.text or b"")


def _script_of(arguments: list[Word]) -> Word:
    """Return the script that a shell is given with `-c`."""
    has_script = False
    words = iter(arguments)
    for word in words:
        if not word or word[0] not in "-+":
            return word if has_script else None
        has_script |= bool(re.fullmatch(r"-\w*c\w*", word))
        if re.fullmatch(r"[-+]\w*[oO]", word):
            next(words, None)
    return None


def _wrapped(program: str, arguments: list[Word]) -> list[Word]:
    """Return the command that a wrapper runs."""
    at = 0
    while at < len(arguments) and (word := arguments[at]) and re.match(r"-|\w+=", word):
        if program == "command" and word in ("-v", "-V"):
            return []
        at += 2 if len(word) == 2 and word[1] in _WRAPPERS[program] else 1
    return arguments[at + (program == "timeout") :]


def changed_folder(folder: str | None, name: Word) -> str | None:
    """Return where a name leads from a folder, if both are known."""
    if name is None or "\0" in name or (folder is None and not os.path.isabs(name)):
        return None
    return os.path.normpath(os.path.join(folder or "", name))
