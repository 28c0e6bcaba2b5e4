"""The built-in kinds, in the order that they are asked. Text that none recognises gets head-tail."""

from dsh.spill_policy.preview._kinds.binary import BinaryKind
from dsh.spill_policy.preview._kinds.diff import DiffKind
from dsh.spill_policy.preview._kinds.document import DocumentKind
from dsh.spill_policy.preview._kinds.json import JsonKind
from dsh.spill_policy.preview._kinds.listing import ListingKind
from dsh.spill_policy.preview._kinds.log import LogKind
from dsh.spill_policy.preview._kinds.source import SourceKind
from dsh.spill_policy.preview._kinds.table import TableKind
from dsh.spill_policy.preview._kinds.tree import IndentedKind, TreeKind
from dsh.spill_policy.preview._pieces import Kind

KINDS: tuple[Kind, ...] = (
    JsonKind(),
    BinaryKind(),
    DiffKind(),
    ListingKind(),
    TableKind(),
    TreeKind(),
    DocumentKind(),
    LogKind(),
    SourceKind(),
    IndentedKind(),
)
