"""What `install` did, or what is left for the user to do."""

from typing import Any

from gitpatch.ops.install import Installation, hook_command
from gitpatch.report.style import safe

# Lefthook passes no arguments or input unless it is told to.
_LEFTHOOK_ARGUMENTS = {"prepare-commit-msg": " {1}", "commit-msg": " {1}", "post-rewrite": " {1}"}


def installed_json(installation: Installation) -> dict[str, Any]:
    manual = installation.method == "manual"
    return installation._asdict() | {
        "snippet": "\n".join(_snippet(installation)) if manual else None
    }


def installed_text(installation: Installation) -> list[str]:
    hooks = ", ".join(installation.hooks)
    if installation.method == "manual":
        return [
            f"{installation.owner} owns this repository's hooks, so none was installed.",
            "To finish, add these lines:",
            "",
            *_snippet(installation),
            "",
            "They start Python only when there is work. `git apply-tagged hook pre-commit`, and",
            "likewise for the other hooks, does the same job wherever the command is on PATH.",
        ]
    where = "git's config" if installation.method == "config" else "the hooks folder"
    lines = [f"Installed {hooks} in {where}."]
    lines += [
        f"The {hook} hook that was there is kept, and runs first." for hook in installation.chained
    ]
    return [*lines, "Commits now get notes. Share them with `git apply-tagged sync`."]


def _snippet(installation: Installation) -> list[str]:
    lines = []
    if installation.owner == "lefthook":
        lines.append("# In lefthook.yml; then run `lefthook install`.")
        for hook in installation.hooks:
            command = hook_command(hook) + _LEFTHOOK_ARGUMENTS.get(hook, "")
            lines += [f"{hook}:", "  commands:", "    apply-tagged:", f"      run: '{command}'"]
            lines += ["      use_stdin: true"] if hook == "post-rewrite" else []
        return lines
    for hook in installation.hooks:
        lines.append(f"# In {safe(installation.folder)}/{hook}, an executable shell script:")
        lines.append(f'{hook_command(hook)} "$@" || exit')
    return lines
