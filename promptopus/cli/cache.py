import typer

from promptopus.calls.cache import DEFAULT_FOLDER, MAX_AGE_DAYS, MAX_BYTES, cache_info, clear_cache
from promptopus.cli import options as opt
from promptopus.core.files import MIB

cache = typer.Typer(help="Look at or empty the response cache.", no_args_is_help=True)


@cache.command()
def info(cache_dir: opt.CacheDir = DEFAULT_FOLDER) -> None:
    """Print where the cache is and what it holds."""
    path, entries, size = cache_info(cache_dir)
    print(f"file: {path}\nentries: {entries:,} (each kept for {MAX_AGE_DAYS} days)")
    print(f"size: {size / MIB:.1f} MiB of at most {MAX_BYTES // MIB}")


@cache.command()
def clear(cache_dir: opt.CacheDir = DEFAULT_FOLDER) -> None:
    """Remove every stored answer."""
    clear_cache(cache_dir)
    print(f"Cleared {cache_dir}")
