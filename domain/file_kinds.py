"""Telling what a file is by its name. Patterns have the syntax of .gitignore."""

from collections.abc import Callable
from functools import lru_cache

from pathspec import GitIgnoreSpec

from domain.errors import BurnishError


@lru_cache(maxsize=64)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise BurnishError(f"{error}; write paths as in .gitignore") from error


def _patterns(text: str) -> tuple[str, ...]:
    return tuple(text.split())


DEPENDENCY_FOLDERS = (".venv", "node_modules")

CACHES = _patterns("""
    __pycache__ *.pyc *.pyo .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .coverage .coverage.*
    *.egg-info .eslintcache .nyc_output .parcel-cache .turbo *.tsbuildinfo .gradle .DS_Store
""")

is_install_product = matcher(("_version.py", "*.egg-info"))
"""Ignored files that installing a Python project writes into its source, and without which it does not import."""

_is_secret_name = matcher(
    _patterns("""
    .env .env.* .env-* .env_* *.env .envrc .dev.vars *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.ppk
    id_rsa id_dsa id_ecdsa id_ed25519 .netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .ssh/ .aws/ .gnupg/
    credentials credentials.json credentials.y*ml credentials.toml *-credentials.json *_credentials.json
    secrets.json secrets.y*ml secrets.toml secrets.txt .secrets *.secret client_secret*.json service[-_]account*.json
    *.tfvars *.tfstate !credentials/ !.env/ !*.example !*.sample !*.template !*.dist
    """)
)


def is_secret(path: str) -> bool:
    return _is_secret_name(path.lower())


GENERATED = _patterns("""
    package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock deno.lock uv.lock poetry.lock pdm.lock
    pixi.lock Pipfile.lock Cargo.lock Gemfile.lock composer.lock mix.lock pubspec.lock Podfile.lock flake.lock go.sum
    packages.lock.json *.min.js *.min.css *.js.map *.css.map *_pb2.py *_pb2_grpc.py *.pb.go
""")

is_source = matcher(
    tuple(
        f"*.{suffix}"
        for suffix in _patterns("""
        py pyi js jsx mjs cjs ts tsx vue svelte go rs c h cc cpp hpp cs java kt swift rb php pl lua sh bash zsh ps1 bat
        cmd sql html css xml json yaml yml toml ini cfg md rst txt
        """)
    )
)
"""Text even when git calls it binary, so that neither UTF-16 nor a stray NUL keeps a file from review."""

is_test = matcher(
    _patterns("""
    test/ tests/ __tests__/ __snapshots__/ testdata/ e2e/ test_* *_test.* *_tests.* *.test.* *.spec.* *_spec.rb
    *Test.java *Tests.cs test.* tests.*
    """)
)

is_test_configuration = matcher(
    _patterns("""
    conftest.py sitecustomize.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py setup.cfg pyproject.toml
    .coveragerc package.json jest.config.* vitest.config.* playwright.config.* karma.conf.* .mocharc* .rspec
    phpunit.xml* Makefile GNUmakefile justfile Taskfile.y*ml Rakefile CMakeLists.txt Cargo.toml pom.xml build.gradle*
    .github/workflows/ .gitlab-ci.yml .ci/ burnish.toml
    """)
)
