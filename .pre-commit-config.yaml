repos:
  - repo: local
    hooks:
      - { id: ruff, name: ruff, language: system, entry: uv run ruff check --fix, types: [python] }
      - { id: format, name: format, language: system, entry: uv run ruff format, types: [python] }
      - { id: mypy, name: mypy, language: system, entry: uv run mypy, types: [python], pass_filenames: false }
      - { id: layers, name: layers, language: system, entry: uv run lint-imports, types: [python], pass_filenames: false }
