"""The user's modules and data files that some code uses, found by following its names.

Nothing is run or imported, so the result is the same whichever cases a run or a shard holds.
"""

import ast
import glob
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from promptopus.core.errors import is_users_file
from promptopus.core.files import own_outputs
from promptopus.plugins import syntax
from promptopus.plugins.modules import plugin_files
from promptopus.plugins.syntax import Dotted, Import

_LONGEST_NAME = 200


class Module:
    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(file.read_bytes())
        except (OSError, SyntaxError, ValueError):
            self.tree = ast.Module([], [])
        self.definitions = list(syntax.definitions(self.tree))
        statements = syntax.top_level(self.tree)
        self.imports = [pair for node in statements for pair in syntax.imports_of(node)]
        self.texts: set[str] = set()
        """Those in the parts that are used."""


class Helpers:
    def __init__(self, suite_folder: Path) -> None:
        self.imported: set[Path] = set()
        self._folder = suite_folder
        self._modules: dict[Path, Module] = {}
        self._seen: set[object] = set()

    def module(self, file: Path) -> Module:
        if file not in self._modules:
            self._modules[file] = Module(file)
        return self._modules[file]

    def follow(self, module: Module, node: ast.AST) -> None:
        if not self._is_new(node):
            return
        module.texts |= syntax.texts_in(node)
        lazy = [pair for inner in ast.walk(node) for pair in syntax.imports_of(inner)]
        for used in set(syntax.references(node)):
            if own := [imported for name, imported in lazy if name == used[0]]:
                for level, dotted in own:
                    self._follow_import(module, Import(level, dotted + used[1:]))
            else:
                self.follow_name(module, used)
        for call in (inner for inner in ast.walk(node) if isinstance(inner, ast.Call)):
            if ast.unparse(call.func).endswith(("import_module", "__import__")):
                for name in syntax.texts_in(call):
                    self._follow_import(module, Import(0, tuple(name.split("."))))

    def follow_name(self, module: Module, used: Dotted) -> None:
        """With no name, all of the module is used."""
        if not self._is_new((module.file, used)):
            return
        defined = [node for name, node in module.definitions if used[:1] in ((), (name,))]
        imports = [(one, used[1:]) for name, one in module.imports if used[:1] in ((), (name,))]
        for node in defined:
            self.follow(module, node)
        for (level, dotted), rest in imports:
            self._follow_import(module, Import(level, dotted + rest))
        for level, dotted in (one for name, one in module.imports if name == "*" and used):
            file, _ = self._find(module, Import(level, dotted))
            if file and self._provides(self.module(file), used[0]):
                self._follow_import(module, Import(level, dotted + used))

    def data_files(self, options: Iterable[str]) -> set[Path]:
        """Those that a text in the code names, or one of `options`."""
        found = _files_named(set(options), [self._folder, Path.cwd()])
        for module in self._modules.values():
            texts = module.texts - syntax.written_paths(module.tree) if module.texts else set()
            here = module.file.parent
            above = [here.parent] if here.parent.is_relative_to(Path.cwd()) else []
            found |= _files_named(texts, [here, *above, self._folder, Path.cwd()])
        return found

    def _follow_import(self, module: Module, imported: Import) -> None:
        file, rest = self._find(module, imported)
        # A name that keeps growing is one of two modules that import it from each other.
        if file and len(rest) < 10:
            self.imported.add(file)
            self.follow_name(self.module(file), rest)

    def _find(self, module: Module, imported: Import) -> tuple[Path | None, Dotted]:
        """The innermost module of the user's in a dotted name, and the names after it."""
        level, dotted = imported
        if level:
            folders = list(module.file.parents[level - 1 : level])
        else:
            folders = [*(Path(entry).resolve() for entry in sys.path), module.file.parent]
            # A package that is installed as editable may have a finder, and not be on the path.
            loaded = getattr(sys.modules.get(dotted[0]), "__dict__", {}).get("__path__", ())
            folders += [Path(path).parent for path in loaded]
        for folder in (one for one in folders if is_users_file(f"{one}{os.sep}")):
            for length in range(len(dotted), -1 if level else 0, -1):
                path = folder.joinpath(*dotted[:length])
                for file in (path / "__init__.py", Path(f"{path}.py")):
                    is_own = is_users_file(str(file)) and file not in plugin_files()
                    if is_own and os.path.isfile(file):
                        return file, dotted[length:]
        return None, ()

    def _provides(self, module: Module, name: str) -> bool:
        return any(one in (name, "*") for one, _ in (*module.definitions, *module.imports))

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _files_named(texts: set[str], folders: Sequence[Path]) -> set[Path]:
    """A path may be put together from several texts, as in `HERE / "data" / "words.txt"`."""
    short = (text for text in texts if len(text) < _LONGEST_NAME and text.isprintable())
    names = [name for text in short if (name := text.lstrip("/")).strip(".*/")]
    bases, inner = set(folders), set[Path]()
    for _ in range(2):
        inner |= {b / name for b in bases | inner for name in names if os.path.isdir(b / name)}
    found = {base / name for base in bases | inner for name in names}
    # A pattern counts only within a folder that is named, since the others hold reports too.
    for name in (name for name in names if "*" in name and not name.startswith(".")):
        within = bases if "/" in name and not name.startswith("*") else inner
        found |= {base / one for base in within for one in glob.glob(name, root_dir=base)}
    files = {file.resolve() for file in found if os.path.isfile(file)}
    return {f for f in files if f.suffix not in (".py", ".log") and f.name != ".env"} - {
        Path(path) for path in own_outputs
    }
