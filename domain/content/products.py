"""Telling what a command built from what it downloaded, among the files that no tree holds."""

from collections.abc import Callable, Collection, Iterable
from pathlib import PurePosixPath

from domain.content.file_kinds import named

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
