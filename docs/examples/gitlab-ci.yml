verify-agent-commits:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - pip install git+URL@COMMIT # your copy of this project
    - git apply-tagged verify --ci
