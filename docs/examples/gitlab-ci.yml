verify-agent-commits:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    # A CI/CD variable: git+URL@COMMIT of your copy of this project.
    - pip install "$APPLY_TAGGED_SOURCE"
    - git apply-tagged sync --fetch-only origin
    - |
      if [ "$CI_MERGE_REQUEST_SOURCE_PROJECT_ID" != "$CI_PROJECT_ID" ]; then
        git apply-tagged sync --fetch-only "$CI_MERGE_REQUEST_SOURCE_PROJECT_URL.git"
      fi
    - >-
      git apply-tagged verify --require-author 'bot' --min-coverage 90
      "$CI_MERGE_REQUEST_DIFF_BASE_SHA..HEAD"
