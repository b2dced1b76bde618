"""Telling what a file is, mostly by its name. Patterns have the syntax of .gitignore."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from burnish.errors import BurnishError


@lru_cache(maxsize=64)
def path_filter(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise BurnishError(f"{error}; write paths as in .gitignore") from error


def _patterns(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def named(text: str) -> Callable[[str], bool]:
    """A filter of Burnish's own patterns. Most commands never use it, so it is not compiled until one does."""
    patterns = _patterns(text)
    return lambda path: path_filter(patterns)(path)


has_code_suffix = named("""
    *.py *.pyi *.js *.jsx *.mjs *.cjs *.ts *.mts *.tsx *.vue *.svelte *.go *.rs *.c *.h *.cc *.cpp *.hpp *.cs *.java
    *.kt *.swift *.rb *.php *.pl *.lua *.ex *.sh *.bash *.zsh *.ps1 *.bat *.cmd *.sql *.html *.css *.tf *.md *.rst
""")

DEPENDENCY_FOLDERS = (".venv", "node_modules", ".tox", ".nox")

CACHES = _patterns("""
    __pycache__ *.pyc *.pyo .pytest_cache .mypy_cache .ruff_cache .hypothesis .coverage .coverage.*
    *.egg-info .eslintcache .nyc_output .parcel-cache .turbo *.tsbuildinfo .gradle .DS_Store
""")

is_install_product = named("_version.py *.egg-info")
"""Ignored files that installing a Python project writes into its source, and without which it does not import."""

_is_secret_name = named("""
    .env .env.* .env-* .env_* *.env .envrc .dev.vars *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.ppk
    id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .ssh/ .aws/ .gnupg/
    credentials credentials.json credentials.y*ml credentials.toml *-credentials.json *_credentials.json
    secrets.json secrets.y*ml secrets.toml secrets.txt .secrets* *.secret client_secret*.json service[-_]account*.json
    token.json .token *.token *password*.txt *api[-_]key*.txt *.tfvars *.tfstate*
    !credentials/ !.env/ !go.env !*.example !*.sample !*.template !*.dist
""")


def is_secret(path: str) -> bool:
    path = path.lower()
    in_a_vault = {"secrets", "credentials"} & set(path.split("/")[:-1]) and not has_code_suffix(path)
    return bool(in_a_vault) or _is_secret_name(path)


GENERATED = _patterns("""
    package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock deno.lock uv.lock poetry.lock pdm.lock
    pixi.lock Pipfile.lock Cargo.lock Gemfile.lock composer.lock mix.lock pubspec.lock Podfile.lock flake.lock go.sum
    packages.lock.json *.min.js *.min.css *.js.map *.css.map *_pb2.py *_pb2_grpc.py *.pb.go
""")


def is_text(path: str, first_bytes: bytes) -> bool:
    """For a file that git calls binary: neither UTF-16 nor a stray NUL may keep source from review."""
    if has_code_suffix(path.lower()) or first_bytes.startswith((b"#!", BOM_UTF16_LE, BOM_UTF16_BE)):
        return True
    readable = sum(byte in b"\t\r\n" or 32 <= byte < 127 for byte in first_bytes)
    return readable > 0.9 * len(first_bytes)


is_test = named("""
    test/ tests/ __tests__/ __snapshots__/ testdata/ e2e/ test_* *_test.* *_tests.* *.test.* *.spec.* *_spec.rb
    *Test.java *Tests.cs test.* tests.* __mocks__/ *.snap *.golden
""")

is_test_configuration = named("""
    conftest.py sitecustomize.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py setup.cfg pyproject.toml
    .coveragerc package.json jest.config.* vitest.config.* playwright.config.* karma.conf.* .mocharc* .rspec
    tox.toml jest.setup.* vitest.setup.* vitest.workspace.* vite.config.* setupTests.* **/.cargo/config.toml
    phpunit.xml* Makefile GNUmakefile justfile Taskfile.y*ml Rakefile CMakeLists.txt Cargo.toml pom.xml build.gradle*
    .github/workflows/ .gitlab-ci.yml .ci/ burnish.toml
""")


is_vendored = named("""
    vendor/ vendors/ third_party/ third-party/ deps/ external/ downloads/ fixtures/ testdata/ node_modules/
    bower_components/ Pods/ site-packages/ wheelhouse/ .terraform/
""")

has_built_name = named("""
    dist build _build builddir cmake-build-* target out obj .build .next .nuxt .output .svelte-kit generated
    __generated__ *.o *.obj *.a *.so *.so.* *.dylib *.dll *.pyd *.node *.wasm *.class *.beam *.rlib *.exe *.whl
    *.d.ts *.js.map *.css.map *.bundle.js *_pb2.py *_pb2_grpc.py *.pb.go *.generated.* *_generated.* *.gen.*
""")

is_manifest = named("""
    package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml bun.lock deno.lock
    pyproject.toml setup.py setup.cfg *requirements*.txt *requirements*.in **/requirements/*.txt constraints*.txt
    uv.lock poetry.lock pdm.lock Pipfile Pipfile.lock environment.y*ml pixi.toml pixi.lock tox.ini tox.toml noxfile.py
    Cargo.toml Cargo.lock go.mod go.sum pom.xml build.gradle* gradle.lockfile Gemfile Gemfile.lock composer.json
    composer.lock mix.exs mix.lock pubspec.yaml pubspec.lock *.csproj packages.lock.json
""")

_FOR_THE_WEB = (".js", ".mjs", ".cjs", ".css")


def seems_built(path: str) -> bool:
    return has_built_name(path) and not is_vendored(path)


def is_program(first_bytes: bytes) -> bool:
    return first_bytes.startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe"))


def seems_translated(sources: Iterable[str]) -> Callable[[str], bool]:
    """What `index.ts` would become, or in a Node project any script: there, downloads go into node_modules."""
    files = list(map(PurePosixPath, sources))
    stems, is_node = {file.stem for file in files}, any(file.name == "package.json" for file in files)

    def seems(path: str) -> bool:
        file = PurePosixPath(path)
        if file.stem in stems:
            return file.suffix in (*_FOR_THE_WEB, ".c", ".cpp")
        return is_node and file.suffix in _FOR_THE_WEB

    return seems


def covering(chosen: Collection[str], every: Iterable[str], tops: Collection[str]) -> list[str]:
    """The fewest paths, none of them above `tops`, that hold the chosen files and none of the others."""
    mixed = {str(folder) for path in every if path not in chosen for folder in PurePosixPath(path).parents}
    mixed |= {str(folder) for top in tops for folder in PurePosixPath(top).parents}

    def widest(path: str) -> str:
        return next((str(folder) for folder in PurePosixPath(path).parents[::-1] if str(folder) not in mixed), path)

    return sorted(set(map(widest, chosen)))
