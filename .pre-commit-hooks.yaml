- id: apply-tagged
  name: reject stale patches
  description: Reject a commit that overwrites someone's change, or adds a stale patch file.
  entry: git-apply-tagged hook pre-commit
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"

- id: apply-tagged-record
  name: record applied patches
  description: Write the commit's note. It needs post-commit in default_install_hook_types.
  entry: git-apply-tagged hook post-commit
  language: python
  stages: [post-commit]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"

- id: apply-tagged-trailers
  name: name records in trailers
  description: Add Apply-Tagged trailers. It needs commit-msg in default_install_hook_types.
  entry: git-apply-tagged hook commit-msg
  language: python
  stages: [commit-msg]
  always_run: true
  minimum_pre_commit_version: "3.2.0"

- id: apply-tagged-rewrite
  name: carry records through a rewrite
  description: Write the notes of rebased commits. It needs post-rewrite in default_install_hook_types.
  entry: git-apply-tagged hook post-rewrite
  language: python
  stages: [post-rewrite]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
