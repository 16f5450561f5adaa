rules:
  imports:
    # The config and the team's grants exist only once toolgate has loaded them.
    unresolved-import:
      except-imports: [data.toolgate_config]
    unresolved-reference:
      except-paths: [data.toolgate_config, data.toolgate_config.*, data.toolgate.grants]
  # The tests' helpers supply both.
  performance:
    with-outside-test-context:
      ignore:
        files: ["*_test.rego"]
  style:
    external-reference:
      ignore:
        files: ["*_test.rego"]
