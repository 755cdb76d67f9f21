tfrefit:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  resource_group: tfrefit-$CI_MERGE_REQUEST_IID
  variables:
    GIT_DEPTH: 0
  before_script:
    # Outside the checkout, so that a merge request cannot configure cargo.
    - (cd / && cargo install --locked --git "$TFREFIT_REPOSITORY" --tag v0.1.0)
    # A merged results pipeline starts on a trial merge.
    - git checkout --quiet "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
  script:
    - tfrefit review --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --to gitlab --post
    - tfrefit check --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --format gitlab > tfrefit.json || [ $? -eq 2 ]
  artifacts:
    reports:
      codequality: tfrefit.json
