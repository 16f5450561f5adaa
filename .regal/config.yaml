rules:
  imports:
    # toolgate supplies its config as data at run time, where the linter cannot see it.
    unresolved-import:
      level: ignore
    unresolved-reference:
      level: ignore
  # The helpers of tests exist to evaluate rules with made-up input.
  performance:
    with-outside-test-context:
      ignore:
        files: ["*_test.rego"]
  style:
    external-reference:
      ignore:
        files: ["*_test.rego"]
