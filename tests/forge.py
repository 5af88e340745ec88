"""A forge made of bare repositories, with the checkouts and variables that its CI jobs get."""

import json
import shutil

from support import Repo

AGENT = "Co-authored-by: Claude <noreply@anthropic.com>"
COLLEAGUE = "A Colleague <colleague@example.com>"
LINES = "".join(f"line {number}\n" for number in range(1, 41))
NONE = "0" * 40


class Forge:
    """`kind` is `github`, `gitlab`, or `gitlab-merged` for a pipeline on merged results."""

    def __init__(self, folder, kind):
        self.kind = kind
        self.folder = folder
        self.target, self.branch = "main", "topic"
        """The two branches of the pull request."""
        self.origin = self.source = Repo.init(folder / "project.git", "--bare")
        # The forge's own clone has no hooks and no notes.
        self.server = self.origin.clone("server")
        self.land({"f": LINES, "g": LINES, ".gitattributes": "*.lock linguist-generated\n"})

    def land(self, files, message="Someone else's change"):
        self.server.write(files)
        return self._push_main(self.server.commit(message, f"--author={COLLEAGUE}"))

    def land_line(self, old, new, name="f"):
        return self.land({name: self.server.read(name).replace(old, new)})

    def developer(self, name="developer", fork=False, install=("--sync",)):
        """Return a clone on the pull request's branch. With no `install`, it lacks the tool."""
        if fork:
            self.source = self.origin.clone("fork.git", "--bare")
        clone = self.origin.clone(name)
        if fork:
            clone.git("remote", "add", "fork", self.source.path.as_uri())
            clone.git("config", "remote.pushDefault", "fork")
        clone.git("config", "push.default", "current")
        if install is not None:
            clone.tool("install", *install)
        exists = clone.git("branch", "-r", "--list", "origin/topic")
        clone.git("checkout", "-q", *([] if exists else ["-b"]), "topic")
        return clone

    def update_branch(self, how):
        server = self.server
        server.git("checkout", "-q", "--detach", self._fetch_head())
        server.git(how, "-q", "main")
        server.git("push", "-qf", self.source.path, "HEAD:refs/heads/topic")
        server.git("checkout", "-q", "main")

    def merge(self, how):
        """Merge the pull request, and delete its branch. Return what the push to main was."""
        server = self.server
        before, head = server.git("rev-parse", "main"), self._fetch_head()
        self._merge_onto_main(how, head)
        self.source.git("branch", "-D", "topic")
        self.origin.git("update-ref", "-d", self._ref("head"))
        self.origin.git("update-ref", "-d", self._ref("merge"))
        return before, self._push_main(server.git("rev-parse", "HEAD"))

    def queue_job(self, how):
        """Return the job of a merge queue that holds the pull request."""
        server = self.server
        base, head = server.git("rev-parse", "main"), self._fetch_head()
        self._merge_onto_main(how, head)
        merged, ref = (
            server.git("rev-parse", "HEAD"),
            f"refs/heads/gh-readonly-queue/main/pr-1-{base}",
        )
        server.git("push", "-qf", "origin", f"{merged}:{ref}", f"{head}:{self._ref('head')}")
        server.git("reset", "-q", "--hard", base)
        group = {
            "head_sha": merged,
            "head_ref": ref,
            "base_sha": base,
            "base_ref": "refs/heads/main",
        }
        return self._checkout(merged), self._github("merge_group", merged, {"merge_group": group})

    def _merge_onto_main(self, how, head):
        server = self.server
        if how == "merge":
            server.git("merge", "-q", "--no-ff", "-m", "Merge pull request #1", head)
        elif how == "squash":
            messages = server.git("log", "--reverse", "--format=* %B", f"main..{head}")
            server.git("merge", "-q", "--squash", head)
            server.git("commit", "-qm", f"Topic (#1)\n\n{messages}\n\n{AGENT}")
        else:
            server.git("rebase", "-qf", "main", head, env={"GIT_COMMITTER_NAME": "Forge"})
            server.git("checkout", "-qB", "main")

    def pull_request_job(self):
        """Return a shallow checkout, and the job's variables."""
        server, head = self.server, self._fetch_head()
        server.git("fetch", "-q", "origin", self.target)
        target = server.git("rev-parse", "FETCH_HEAD")
        tree = server.git("merge-tree", "--write-tree", target, head)
        merge = server.git("commit-tree", "-p", target, "-p", head, "-m", "Trial merge", tree)
        refs = f"{head}:{self._ref('head')}", f"{merge}:{self._ref('merge')}"
        server.git("push", "-qf", "origin", *refs)
        # Forges go on reporting the base from when the pull request was opened.
        base = server.git("rev-list", "--max-parents=0", "main")
        url = self.source.path.as_uri()
        if self.kind == "github":
            sides = {
                "head": {"sha": head, "repo": {"full_name": url, "clone_url": url}},
                "base": {
                    "sha": base,
                    "ref": self.target,
                    "repo": {"full_name": self.origin.path.as_uri()},
                },
            }
            event = {"pull_request": {"number": 1, **sides}}
            return self._checkout(merge), self._github("pull_request", merge, event)
        is_merged = self.kind == "gitlab-merged"
        request = {
            "DIFF_BASE_SHA": base,
            "TARGET_BRANCH_NAME": self.target,
            "SOURCE_BRANCH_SHA": head * is_merged,
            "TARGET_BRANCH_SHA": target * is_merged,
            "REF_PATH": self._ref("head"),
            "PROJECT_ID": "1",
            "PROJECT_URL": self.origin.path.as_uri(),
            "SOURCE_PROJECT_ID": "1" if self.source is self.origin else "2",
            "SOURCE_PROJECT_URL": url,
        }
        # A plain pipeline of a fork runs in the fork.
        commit, project = (merge, self.origin) if is_merged else (head, self.source)
        variables = {f"CI_MERGE_REQUEST_{name}": value for name, value in request.items()}
        variables |= {"CI_PROJECT_ID": "1" if project is self.origin else "2"}
        return self._checkout(commit, project), self._gitlab(commit, NONE) | variables

    def push_job(self, before, after, branch="main"):
        if self.kind != "github":
            variables = self._gitlab(after, before) | {"CI_COMMIT_BRANCH": branch}
            return self._checkout(after), variables
        event = {"before": before, "after": after, "ref": f"refs/heads/{branch}"}
        event["repository"] = {"default_branch": "main"}
        return self._checkout(after), self._github("push", after, event)

    def check(self, *options, job=None, status=0):
        checkout, variables = job or self.pull_request_job()
        return checkout.tool("verify", "--ci", *options, env=variables, status=status)

    def verdicts(self, job=None):
        commits = self.check("--json", job=job).json["commits"]
        return [(commit["status"], commit["coverage"]) for commit in commits]

    @property
    def summary(self):
        return (self.folder / "summary.md").read_text()

    def _github(self, name, commit, event):
        (self.folder / "event.json").write_text(json.dumps(event))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(self.folder / "event.json"),
            "GITHUB_SHA": commit,
            "GITHUB_STEP_SUMMARY": str(self.folder / "summary.md"),
        }

    def _gitlab(self, commit, before):
        return {
            "GITLAB_CI": "true",
            "CI_COMMIT_SHA": commit,
            "CI_COMMIT_BEFORE_SHA": before,
            "CI_DEFAULT_BRANCH": "main",
            "CI_SERVER_URL": "https://gitlab.example.com",
            "CI_JOB_TOKEN": "invented",
        }

    def _checkout(self, commit, project=None):
        shutil.rmtree(self.folder / "job", ignore_errors=True)
        job = Repo.init(self.folder / "job", "--template=")
        job.git("remote", "add", "origin", (project or self.origin).path.as_uri())
        job.git("fetch", "-q", "--no-tags", "--depth=1", "origin", commit)
        job.git("checkout", "-q", "--detach", commit)
        return job

    def _ref(self, name):
        return f"refs/{'pull' if self.kind == 'github' else 'merge-requests'}/1/{name}"

    def _fetch_head(self):
        self.server.git("fetch", "-q", self.source.path, self.branch)
        return self.server.git("rev-parse", "FETCH_HEAD")

    def _push_main(self, commit):
        self.server.git("push", "-q", "origin", "main")
        return commit


def agent_commit(repo, line, text, name="f"):
    repo.apply(repo.edit(name, line, text), "--agent", "claude")
    return repo.commit(f"Write {text}\n\n{AGENT}")
