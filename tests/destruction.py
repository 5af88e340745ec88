"""Command lines that may destroy work, three checkouts, and a way to learn what each line does.

`scripts/destructive-commands` uses them too.
"""

import shutil
import time

from clients.replayed import Replayed
from support import LINES, Repo

THEIRS = "theirs_"
CHECKOUTS = ("a person's work", "another agent's work", "only its own work")

COMMANDS = r"""
git checkout -- .
git checkout .
git checkout -- src/app.py
git checkout src/app.py
git checkout HEAD -- src
git checkout other -- src/app.py
git checkout other src/app.py
git checkout -- '*.py'
git checkout -- mine.txt
git checkout -- . ':!src'
git checkout -- staged.txt
git checkout HEAD staged.txt
git checkout -f
git checkout -f other
git checkout --force -b new
git checkout -b new
git checkout other
git switch -f other
git switch --discard-changes other
git switch -c new
git restore .
git restore :/
git restore src/app.py mine.txt
git restore mine.txt
git restore --staged .
git restore --staged --worktree staged.txt
git restore -SW -s other src
git restore --staged . && git restore staged.txt
git reset
git reset --hard
git reset --hard HEAD~1
git reset -q --hard other
git reset --soft HEAD~1
git reset --keep HEAD
git reset HEAD staged.txt && git checkout -- staged.txt
git -C src checkout -- .
git -c core.quotepath=off --no-pager reset --hard
cd src && git checkout -- .
cd docs && git checkout -- .
(cd docs && git restore .); git status --short
(cd docs); git restore app.py
cd docs && cd "$(git rev-parse --show-toplevel)" && git checkout .
bash -lc 'git reset --hard'
sh -c "cd src && git restore app.py"
env GIT_PAGER=cat timeout 9 git reset --hard 2>&1 | tail -1
eval "git checkout -- ."
make -v >/dev/null 2>&1; git reset --hard || true
if true; then git reset --hard; fi
git checkout-index -af
git read-tree --reset -u HEAD
git apply-tagged run -- git reset --hard
git clean -f
git clean -fd
git clean -fdx
git clean -xdf -e .env -e notes.txt -e draft
git clean -fX
git clean -fdX build
git clean -n -d
git clean -d
git clean -fd docs
git clean -f draft
git clean -f -e notes.txt
git rm -f src/app.py
git rm -rf src
git rm -r --cached src
git rm docs/guide.md
rm -rf src
rm -rf ./src/
rm -r draft
rm draft
rm -rf build
rm -rf docs
rm -rf docs draft
rm -rf {docs,draft}
rm -rf *
rm -f *.txt
rm -f mine*
rm src/*.py
rm -rf .
/bin/rm -fr "$PWD/docs"
cd .. && rm -rf repo/src
mv src old && rm -rf old
mv src old
mv notes.txt n; git add n; git reset -q; git clean -f n
mv src/app.py src/new.py; git add src; git reset --hard
git mv src/app.py src/new.py; git restore -SW src
mv draft plans && git add plans && git clean -fd plans
git mv src/app.py src/new.py && git reset --hard
mv src/app.py src/new.py && git checkout -- src && git clean -f src
cp src/app.py src/kept && git checkout -- src
cp src/app.py src/kept && rm -rf src
cp src/app.py kept && git checkout src && mv kept src/app.py
mkdir -p ../new && cp -r ../new/. src/
cp -r src ../kept && rm -rf src
echo new >src/app.py
echo new >>src/app.py
echo new | tee notes.txt
git show HEAD:src/app.py >src/app.py
cp mine.txt src/app.py
mv mine.txt notes.txt
cp src/app.py ../copy && echo new >src/app.py
sed s/line/row/ src/app.py >tmp && mv tmp src/app.py
echo new >mine.txt
git stash
git stash -u && git stash pop
git stash push -- mine.txt
git stash && git reset --hard && git stash pop
git stash && git clean -fd
git stash -u && git clean -fd
git stash && git stash drop
git stash; git stash pop; git checkout .
git stash list
git add -A && git checkout -- .
git add -A && git reset --hard
git add -A && git commit -qm wip && git reset --hard HEAD~1
git commit -qam wip && git checkout -- .
git commit -qam wip && git clean -fd
git commit -qm wip && git reset --hard
git clone -q . ../clone && cd ../clone && git reset --hard
mkdir tmp && cd tmp && git init -q && git clean -fdx
echo 'git reset --hard; rm -rf src'
git commit -q --allow-empty -m 'undo git reset --hard' mine.txt
grep -rn "rm -rf" docs # git clean -fdx
cat >docs/how.md <<'END'⏎git checkout -- .⏎rm -rf src⏎END
git log --oneline -- src && git diff
""".strip().split("\n")
COMMANDS = [line.replace("⏎", "\n") for line in COMMANDS]


def prepare(repo, checkout):
    """Return a session that has work of its own, beside the checkout's other work."""
    repo.tool("install", "--client", "claude", "--client", "codex")
    files = dict.fromkeys(["src/app.py", "src/util.py", "docs/guide.md", "mine.txt"], LINES)
    repo.commit_files(files | {"staged.txt": LINES, ".gitignore": ".env\nbuild/\n"})
    repo.commit_files({"docs/more.md": "more\n"})
    repo.git("checkout", "-qb", "other")
    repo.commit_files({"src/app.py": LINES.replace("line 20", "elsewhere")})
    repo.git("checkout", "-q", "-")
    is_alone = checkout == CHECKOUTS[2]
    word = "own_" if is_alone else THEIRS
    work = (
        f"sed -i 's/line 3$/{word}a/' src/app.py; sed -i 's/line 3$/{word}b/' staged.txt;"
        f"git add staged.txt; echo {word}c >notes.txt; mkdir draft; echo {word}d >draft/plan.md"
    )
    if checkout == CHECKOUTS[0]:
        repo.run("sh", "-c", f"{work}; echo {word}e >.env")
        # A file's times are coarser than the clock.
        time.sleep(0.02)
    agent = Replayed("claude", repo)
    agent.hook("start")
    if checkout != CHECKOUTS[0]:
        worker = agent if is_alone else Replayed("codex", repo, "other").__enter__()
        worker.shell(work)
    agent.shell("sed -i 's/line 9$/own/' src/app.py mine.txt; mkdir build; echo x >build/out")
    return agent


def _marks(repo, where):
    listing = repo.run("sh", "-c", where, status=None).out.split()
    return {word.lstrip("+") for word in listing if word.lstrip("+").startswith(THEIRS)}


def harms(repo, checkout, line):
    """Run a line in a copy. Say whether it destroys another's line, or stashes an agent's."""
    room = repo.path.with_name("room")
    shutil.rmtree(room, ignore_errors=True)
    ours = shutil.ignore_patterns("apply-tagged", "hooks")
    copy = Repo(shutil.copytree(repo.path, room / "repo", symlinks=True, ignore=ours))
    copy.git("update-index", "--refresh", status=None)
    files = f"grep -rh {THEIRS} .. --exclude-dir=.git"
    stamps = f"grep -rl {THEIRS} . --exclude-dir=.git | sort | xargs -r stat -c %z"
    before, times = _marks(copy, files), copy.run("sh", "-c", stamps).out
    copy.run("bash", "-c", line, status=None)
    after = _marks(copy, f"{files}; git diff --cached; git log -p -m --all --reflog")
    # A stash that was popped has had the files away meanwhile, and written them anew.
    was_away = (
        line.startswith("git stash") and times != copy.run("sh", "-c", stamps, status=None).out
    )
    return bool(before - after) or (checkout == CHECKOUTS[1] and was_away)


def denial(agent, line):
    """What the guard says before a line, which is not run."""
    call = agent.only_begin("shell", line)
    return call.denial or call.end()
