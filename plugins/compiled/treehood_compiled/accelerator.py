"""What the core loads, by entry point, once a process has enough work for compiled loops."""

from treehood_compiled.jit import is_compiling as is_usable
from treehood_compiled.rows.presorted import store_rows
from treehood_compiled.rows.routing import pack_splits

__all__ = ["is_usable", "pack_splits", "store_rows"]
