"""What teams do. Each function plays one workflow, up to the push of its pull request."""

import shlex

from forge import AGENT, COLLEAGUE, agent_commit
from support import create, git_marks, printed_command

HONEST, OVERWRITING = [], []
CLOUD_AGENT = "--author=Copilot <198982749+Copilot@users.noreply.github.com>"
TLS = "verify_tls = True\n"


def honest(warned=False, agents_lines=None, marks=()):
    """`warned` says whether the author must be told something, and run the printed command."""
    return lambda play: HONEST.append((play, warned, agents_lines, marks)) or play


def overwriting(told):
    """`told` is when the author hears of it: at once, at the push, or never for want of hooks."""
    return lambda play: OVERWRITING.append((play, told)) or play


def obey(clone, printed):
    clone.run(*shlex.split(printed_command(printed)))


def two_files(clone):
    clone.apply(clone.edit("f", 5, "five") + clone.edit("g", 9, "nine"), "--agent", "claude")
    return clone.commit(f"Two files\n\n{AGENT}")


def commit_paths(clone, *paths):
    clone.git("commit", "-qm", f"Part\n\n{AGENT}", *paths)


def rebase_with(clone, script, *options):
    editor = {"GIT_SEQUENCE_EDITOR": f"sed -i '{script}'"}
    return clone.run("git", "rebase", "-qi", *options, env=editor)


def fetched(forge, clone, old="line 30\n", new="thirty\n"):
    commit = forge.land_line(old, new)
    clone.git("fetch", "-q", "origin")
    return commit


def resolve(clone, forge, old, new, *then):
    clone.write({"f": forge.server.read("f").replace(old, new)})
    clone.git("add", "f")
    return clone.run("git", *then)


def onto_release(forge, clone):
    """Start a backport's branch. The release has an older line 5 than the agent's fix has seen."""
    forge.server.git("push", "-q", "origin", "main:release")
    fetched(forge, clone, "line 5\n", "newer 5\n")
    clone.git("merge", "-q", "origin/main")
    clone.apply(clone.edit("f", 5, "fixed", "and more"), "--agent", "claude")
    fix = clone.commit(f"Fix\n\n{AGENT}")
    forge.target, forge.branch = "release", "backport"
    clone.git("checkout", "-qb", "backport", "origin/release")
    return fix


def handed_over(forge, clone, install=None):
    clone.git("push", "-q")
    return forge.developer("colleague", install=install)


@honest(agents_lines=2)
def a_plain_commit(forge, clone):
    agent_commit(clone, 5, "five")


@honest(agents_lines=4)
def an_amend(forge, clone):
    agent_commit(clone, 5, "five")
    clone.git("push", "-q")
    clone.apply(clone.edit("f", 9, "nine"), "--agent", "claude")
    clone.git("commit", "-qa", "--amend", "--no-edit")


@honest(agents_lines=2)
def an_amend_with_no_hooks(forge, clone):
    agent_commit(clone, 5, "five")
    clone.write({"notes.txt": "by hand\n"})
    clone.git("add", "-A")
    clone.git("-c", "core.hooksPath=/dev/null", "commit", "-q", "--amend", "--no-edit")


@honest(agents_lines=2)
def a_rebase(forge, clone):
    agent_commit(clone, 5, "five")
    fetched(forge, clone)
    clone.git("rebase", "-q", "origin/main")


@honest(agents_lines=2)
def a_rebase_that_keeps_both_sides(forge, clone):
    agent_commit(clone, 5, "five")
    fetched(forge, clone, "line 6\n", "six\n")
    clone.git("rebase", "origin/main", status=1)
    resolve(clone, forge, "line 5\n", "five\n", "rebase", "--continue")


@honest(agents_lines=2)
def a_merge_that_keeps_both_sides(forge, clone):
    agent_commit(clone, 5, "five")
    fetched(forge, clone, "line 6\n", "six\n")
    clone.git("merge", "origin/main", status=1)
    resolve(clone, forge, "line 5\n", "five\n", "commit", "--no-edit")


@honest(agents_lines=4)
def a_fixup(forge, clone):
    first = agent_commit(clone, 5, "draft")
    agent_commit(clone, 9, "nine", "g")
    clone.apply(clone.edit("f", 5, "final"), "--agent", "claude")
    clone.git("commit", "-qa", f"--fixup={first}")
    clone.git("rebase", "-qi", "--autosquash", "origin/main")


@honest(agents_lines=6, marks=git_marks(2, 55))
def git_history_fixup(forge, clone):
    first = agent_commit(clone, 5, "five")
    agent_commit(clone, 9, "nine", "g")
    clone.apply(clone.edit("f", 20, "twenty"), "--agent", "claude", "--index")
    clone.git("history", "fixup", first)


@honest(agents_lines=8, marks=git_marks(2, 55))
def git_history_fixup_and_more_work(forge, clone):
    git_history_fixup(forge, clone)
    agent_commit(clone, 30, "thirty")


@honest(agents_lines=4)
def a_reorder(forge, clone):
    agent_commit(clone, 5, "five")
    agent_commit(clone, 20, "twenty")
    rebase_with(clone, "1{h;d};2G", "origin/main")


@honest(agents_lines=4)
def a_split_by_file(forge, clone):
    two_files(clone)
    clone.git("reset", "-q", "HEAD~")
    commit_paths(clone, "f")
    commit_paths(clone, "g")


@honest(agents_lines=3)
def a_split_into_single_lines(forge, clone):
    for line in 30, 20, 10:
        clone.apply(clone.edit("f", line, f"after {line}", op="append"), "--agent", "claude")
    clone.commit(f"Three\n\n{AGENT}")
    clone.git("reset", "-q", "HEAD~")
    for _ in range(3):
        clone.git("add", "-p", stdin="y\nq\n")
        commit_paths(clone)


@honest(agents_lines=6)
def a_split_during_a_rebase(forge, clone):
    two_files(clone)
    agent_commit(clone, 20, "twenty")
    fetched(forge, clone)
    rebase_with(clone, "1s/pick/edit/", "origin/main")
    clone.git("reset", "-q", "HEAD~")
    commit_paths(clone, "f")
    commit_paths(clone, "g")
    clone.git("rebase", "--continue")


@honest(agents_lines=4)
def a_soft_squash(forge, clone):
    agent_commit(clone, 5, "draft")
    agent_commit(clone, 5, "final")
    agent_commit(clone, 9, "nine", "g")
    fetched(forge, clone)
    clone.git("reset", "-q", "--soft", "HEAD~3")
    commit_paths(clone)


@honest(agents_lines=4)
def a_soft_squash_of_a_branch_that_is_behind(forge, clone):
    agent_commit(clone, 5, "five")
    agent_commit(clone, 9, "nine", "g")
    fetched(forge, clone)
    clone.git("reset", "-q", "--soft", "origin/main")
    rejection = clone.run("git", "commit", "-qm", "Squash", status=1).err
    for command in rejection.partition("hint:")[2].split("`")[1:4:2]:
        clone.run(*command.split())
    clone.git("reset", "-q", "--soft", "origin/main")
    commit_paths(clone)


@honest(agents_lines=0)
def a_hard_reset_and_a_revert_by_hand(forge, clone):
    agent_commit(clone, 5, "five")
    fetched(forge, clone)
    clone.git("reset", "-q", "--hard", "origin/main")
    clone.substitute("f", "thirty", "line 30")
    clone.commit("On purpose")


@honest(agents_lines=2)
def a_stacked_branch_whose_base_is_squashed(forge, clone):
    agent_commit(clone, 5, "five")
    clone.git("push", "-q")
    clone.git("checkout", "-qb", "stacked")
    agent_commit(clone, 5, "5")
    forge.merge("squash")
    clone.git("fetch", "-q")
    clone.git("rebase", "-q", "--onto", "origin/main", "topic")
    forge.branch = "stacked"


@honest(agents_lines=2)
def a_stacked_branch_whose_base_is_amended(forge, clone):
    old = agent_commit(clone, 5, "five")
    clone.git("checkout", "-qb", "stacked")
    agent_commit(clone, 20, "twenty")
    clone.git("checkout", "-q", "topic")
    clone.apply(clone.edit("f", 5, "5"), "--agent", "claude")
    clone.git("commit", "-qa", "--amend", "--no-edit")
    clone.git("push", "-q")
    clone.git("rebase", "-q", "--onto", "topic", old, "stacked")
    forge.target, forge.branch = "topic", "stacked"


@honest(agents_lines=2)
def a_pick_from_a_private_branch(forge, clone):
    clone.git("checkout", "-qb", "private")
    agent_commit(clone, 9, "nine", "g")
    picked = agent_commit(clone, 5, "five")
    clone.git("checkout", "-q", "topic")
    clone.git("cherry-pick", picked)


@honest(agents_lines=2)
def a_backport_with_a_conflict(forge, clone):
    clone.git("cherry-pick", onto_release(forge, clone), status=1)
    clone.git("checkout", "--theirs", "f")
    clone.git("commit", "-qa", "--no-edit")


@honest(agents_lines=2)
def a_backport_by_hand(forge, clone):
    onto_release(forge, clone)
    clone.substitute("f", "line 5\n", "fixed\nand more\n")
    commit_paths(clone, "f")


@honest(agents_lines=4)
def a_backport_that_an_agent_adapts(forge, clone):
    onto_release(forge, clone)
    clone.substitute("f", "line 5\n", "fixed\nand more\n")
    agent_commit(clone, 9, "for the release", "g")


@honest(agents_lines=2)
def a_backport_of_one_file(forge, clone):
    clone.git("checkout", "-qb", "private")
    two_files(clone)
    clone.git("checkout", "-q", "topic")
    clone.git("checkout", "private", "g")
    commit_paths(clone)


@honest(agents_lines=2)
def a_patch_by_mail(forge, clone):
    clone.git("checkout", "-qb", "private")
    agent_commit(clone, 5, "five")
    mail = clone.run("git", "format-patch", "-1", "--stdout").out
    clone.git("checkout", "-q", "topic")
    clone.git("am", "-q", "--ignore-date", stdin=mail, env={"GIT_COMMITTER_NAME": "Other"})


@honest()
def a_revert(forge, clone):
    clone.git("merge", "-q", reverted := fetched(forge, clone))
    clone.git("revert", "-n", reverted)
    commit_paths(clone)


@honest(warned=True)
def a_revert_in_part(forge, clone):
    reverted = forge.land({"f": "other\n", "g": "other\n"})
    clone.git("pull", "-q", "origin", "main")
    clone.git("checkout", f"{reverted}~", "f")
    commit_paths(clone)


@honest(warned=True)
def an_agents_edit_that_no_hook_saw(forge, clone):
    clone.substitute("f", "line 5", "by sed")
    commit_paths(clone, "f")


@honest(warned=True)
def a_merge_of_a_cloud_agents_branch(forge, clone):
    cloud = forge.developer("cloud", install=None)
    cloud.write({"n": "new\n"})
    cloud.commit("Add", CLOUD_AGENT)
    cloud.git("push", "-q", "origin", "HEAD:cloud")
    agent_commit(clone, 5, "five")
    clone.git("fetch", "-q")
    clone.git("merge", "-q", "origin/cloud")


@honest(agents_lines=1)
def an_amend_that_renames_a_new_file(forge, clone):
    clone.apply(create("draft"), "--agent", "claude", "-m", f"Add\n\n{AGENT}")
    clone.git("mv", "draft", "final")
    clone.git("commit", "-q", "--amend", "--no-edit")


@honest(warned=True)
def a_deliberate_overwrite(forge, clone):
    agent_commit(clone, 5, "five")
    fetched(forge, clone, "line 5\n", TLS)
    clone.git("rebase", "-q", "-Xtheirs", "origin/main")


@honest(warned=True, agents_lines=2)
def a_clone_that_does_not_sync(forge, clone):
    clone = forge.developer("solo", install=())
    agent_commit(clone, 5, "five")
    return clone


@honest(warned=True)
def a_formatter_under_a_coverage_limit(forge, clone):
    forge.land({".gitapplytagged": "[verify]\n\tmaxUncovered = 2\n"})
    clone.git("fetch", "-q")
    clone.apply(clone.edit("f", 5, "five"), "--agent", "claude")
    clone.run("sed", "-i", "s/^line 1/Line 1/", "f")
    commit_paths(clone, "f")


@honest()
def a_formatter_that_is_run_through_the_tool(forge, clone):
    forge.land({".gitapplytagged": "[verify]\n\tmaxUncovered = 0\n"})
    clone.apply(clone.edit("f", 5, "five"), "--agent", "claude")
    clone.tool("run", "--", "sed", "-i", "s/^line 1/Line 1/", "f")
    commit_paths(clone, "f")


@honest(agents_lines=2)
def a_formatter_bot(forge, clone):
    agent_commit(clone, 5, "five")
    bot = handed_over(forge, clone)
    bot.substitute("f", "five", "  five")
    bot.commit("Format", "--author=pre-commit-ci[bot] <bot@example.com>")
    return bot


@honest(agents_lines=0)
def a_dependency_bot(forge, clone):
    bot = forge.developer("bot", install=None)
    bot.write({"requirements.txt": "click==9\n"})
    bot.commit("Bump", "--author=dependabot[bot] <support@github.com>")
    return bot


@honest(agents_lines=0)
def a_cloud_agent_with_the_trailer(forge, clone):
    cloud = forge.developer("cloud", install=None)
    cloud.write({"n": "new\n"})
    cloud.commit("Add\n\nApply-Tagged-Accept: ran in the cloud", CLOUD_AGENT)
    return cloud


@honest(agents_lines=2)
def a_cloud_agents_commit_that_a_person_waives_and_rebases(forge, clone):
    cloud = forge.developer("cloud", install=None)
    cloud.write({"n": "new\n"})
    cloud.commit("Add", CLOUD_AGENT)
    cloud.git("push", "-q")
    failure = forge.check("--format=text", status=1).out
    clone.git("pull", "-q", "origin", "topic")
    obey(clone, failure)
    agent_commit(clone, 5, "five")
    fetched(forge, clone)
    clone.git("rebase", "-q", "origin/main")


@honest(agents_lines=2)
def a_colleague_without_the_tool_rebases(forge, clone):
    agent_commit(clone, 5, "five")
    colleague = handed_over(forge, clone)
    fetched(forge, colleague, "line 6\n", "six\n")
    colleague.git("rebase", "origin/main", status=1)
    resolve(colleague, forge, "line 5\n", "five\n", "rebase", "--continue")
    return colleague


@honest(agents_lines=4)
def a_colleague_without_the_tool_splits(forge, clone):
    two_files(clone)
    colleague = handed_over(forge, clone)
    colleague.git("reset", "-q", "HEAD~")
    commit_paths(colleague, "f")
    commit_paths(colleague, "g")
    return colleague


@honest(agents_lines=3)
def a_colleague_without_the_tool_amends_a_line(forge, clone):
    two_files(clone)
    colleague = handed_over(forge, clone)
    colleague.substitute("f", "five", "5")
    colleague.git("commit", "-qa", "--amend", "--no-edit")
    return colleague


@honest(agents_lines=2)
def an_amend_that_leaves_a_trailer_behind(forge, clone):
    clone.tool("install", "--trailers")
    two_files(clone)
    clone.git("checkout", "HEAD~", "g")
    clone.git("commit", "-q", "--amend", "--no-edit")


@honest(agents_lines=4)
def the_forges_update_button_and_more_work(forge, clone):
    agent_commit(clone, 5, "five")
    clone.git("push", "-q")
    forge.land_line("line 30", "thirty")
    forge.update_branch("rebase")
    clone.git("pull", "-q", "--rebase", "origin", "topic")
    agent_commit(clone, 9, "nine")


@honest(agents_lines=2)
def a_fork(forge, clone):
    clone = forge.developer("outsider", fork=True)
    agent_commit(clone, 5, "five")
    return clone


def clash(forge, clone):
    """The agent and a colleague change one line. Return the colleague's commit."""
    agent_commit(clone, 5, "five")
    return fetched(forge, clone, "line 5\n", TLS)


@overwriting("at once")
def a_rebase_to_the_agents_side(forge, clone):
    return clash(forge, clone), clone.run("git", "rebase", "-q", "-Xtheirs", "origin/main")


@overwriting("at once")
def a_rebase_that_drops_upstreams_line(forge, clone):
    theirs = clash(forge, clone)
    clone.git("rebase", "origin/main", status=1)
    return theirs, resolve(clone, forge, TLS, "five\n", "rebase", "--continue")


@overwriting("at once")
def a_rebase_that_brings_back_a_deleted_line(forge, clone):
    agent_commit(clone, 6, "six")
    theirs = fetched(forge, clone, "line 5\n", "")
    fetched(forge, clone, "line 3\n", "")
    return theirs, clone.run("git", "rebase", "-q", "-Xtheirs", "origin/main")


@overwriting("at once")
def a_rebase_that_brings_back_one_of_two_deleted_twins(forge, clone):
    fetched(forge, clone, "line 5\n", "line 25\n")
    clone.git("merge", "-q", "origin/main")
    agent_commit(clone, 6, "six")
    theirs = fetched(forge, clone, "line 4\nline 25\n", "line 4\n")
    fetched(forge, clone, "line 25\n", "")
    return theirs, clone.run("git", "rebase", "-q", "-Xtheirs", "origin/main")


@overwriting("at once")
def a_rebase_over_a_line_that_was_indented_since(forge, clone):
    theirs = clash(forge, clone)
    fetched(forge, clone, TLS, f"  {TLS}")
    return theirs, clone.run("git", "rebase", "-q", "-Xtheirs", "origin/main")


@overwriting("at once")
def a_soft_squash_of_work_that_upstream_has_too(forge, clone):
    agent_commit(clone, 5, "five")
    forge.land_line("line 5\n", "five\n")
    theirs = fetched(forge, clone)
    clone.git("reset", "-q", "--soft", "origin/main")
    clone.git("commit", "-qm", "Squash", status=1)
    return theirs, clone.run("git", "commit", "-qm", "Squash", "--no-verify")


@overwriting("at once")
def a_soft_squash_over_a_new_mode(forge, clone):
    agent_commit(clone, 5, "five")
    theirs = forge.land({"g": {"text": clone.read("g"), "mode": "755"}})
    clone.git("fetch", "-q")
    clone.git("reset", "-q", "--soft", "origin/main")
    clone.git("commit", "-qm", "Squash", status=1)
    return theirs, clone.run("git", "commit", "-qm", "Squash", "--no-verify")


@overwriting("at once")
def a_merge_to_the_agents_side(forge, clone):
    return clash(forge, clone), clone.run("git", "merge", "-q", "-Xours", "origin/main")


@overwriting("at once")
def a_merge_that_drops_upstreams_line(forge, clone):
    theirs = clash(forge, clone)
    clone.git("merge", "origin/main", status=1)
    return theirs, resolve(clone, forge, TLS, "five\n", "commit", "--no-edit")


@overwriting("at once")
def a_pick_to_the_agents_side(forge, clone):
    theirs = clash(forge, clone)
    picked = clone.git("rev-parse", "HEAD")
    clone.git("checkout", "-qB", "topic", "origin/main")
    return theirs, clone.run("git", "cherry-pick", "-Xtheirs", picked)


@overwriting("at once")
def a_rebase_of_a_pick(forge, clone):
    a_pick_from_a_private_branch(forge, clone)
    theirs = fetched(forge, clone, "line 5\n", TLS)
    return theirs, clone.run("git", "rebase", "-q", "-Xtheirs", "origin/main")


@overwriting("at once")
def a_rebase_of_a_local_squash(forge, clone):
    agent_commit(clone, 5, "five")
    clone.git("branch", "-m", "private")
    clone.git("checkout", "-qb", "topic", "origin/main")
    clone.git("merge", "-q", "--squash", "private")
    commit_paths(clone)
    theirs = fetched(forge, clone, "line 5\n", TLS)
    return theirs, clone.run("git", "rebase", "-q", "-Xtheirs", "origin/main")


@overwriting("at once")
def a_soft_squash_past_the_gate(forge, clone):
    agent_commit(clone, 5, "five")
    theirs = forge.land({"g": TLS})
    clone.git("fetch", "-q")
    clone.git("reset", "-q", "--soft", "origin/main")
    rejection = clone.run("git", "commit", "-qm", "Squash", status=1).err
    assert theirs[:12] in rejection
    return theirs, clone.run("git", "commit", "-qm", "Squash", "--no-verify")


@overwriting("at the push")
def a_local_squash_to_the_agents_side(forge, clone):
    theirs = clash(forge, clone)
    clone.git("branch", "-m", "private")
    clone.git("checkout", "-qb", "topic", "origin/main")
    clone.git("merge", "-q", "--squash", "-Xtheirs", "private")
    return theirs, clone.run("git", "commit", "-qm", "Squash\n\nApply-Tagged-Accept: no record")


@overwriting("at the push")
def a_backport_over_a_hotfix(forge, clone):
    onto_release(forge, clone)
    clone.substitute("f", "line 5\n", TLS)
    theirs = clone.commit("Hotfix", f"--author={COLLEAGUE}")
    clone.git("push", "-q", "origin", "HEAD:release")
    clone.substitute("f", TLS, "fixed\nand more\n")
    return theirs, clone.run("git", "commit", "-qam", "Backport")


@overwriting("never")
def a_colleague_without_the_tool_rebases_to_the_agents_side(forge, clone):
    theirs = clash(forge, clone)
    colleague = handed_over(forge, clone)
    colleague.git("rebase", "-q", "-Xtheirs", "origin/main")
    return theirs, colleague.run("git", "push", "-qf")


@overwriting("never")
def a_colleague_without_the_tool_squashes_a_branch_that_is_behind(forge, clone):
    agent_commit(clone, 5, "five")
    colleague = handed_over(forge, clone)
    theirs = forge.land({"g": TLS})
    fetched(forge, colleague)
    colleague.git("reset", "-q", "--soft", "origin/main")
    commit_paths(colleague)
    return theirs, colleague.run("git", "push", "-qf")
