"""Listings of files, and search hits: a roll-up with counts, and then real paths that can be copied whole.

`forms` knows how each tool writes, and `scan` reads the text into runs of lines. `folders` rolls them up, and
`worth` says which files a reader is likely to open. `readings` and `sizes` offer the pieces. Lines that
are no part of the listing, such as `Permission denied`, are `strays`, and come first.
"""

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.listing.forms import Sizes, form_of
from dsh.spill_policy.preview._kinds.listing.readings import HitsReading, PathsReading
from dsh.spill_policy.preview._kinds.listing.scan import Scan
from dsh.spill_policy.preview._kinds.listing.sizes import SizesReading
from dsh.spill_policy.preview._kinds.listing.strays import is_log
from dsh.spill_policy.preview._kinds.plain import opening
from dsh.spill_policy.preview._pieces import Reading


class ListingKind:
    name = "listing"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        if (form := form_of(opening(content))) is None:
            return None
        scan = Scan(content, form)
        if is_log(scan):
            return None
        if isinstance(form, Sizes):
            return SizesReading(scan, max_bytes)
        return (HitsReading if form.has_hits else PathsReading)(scan, max_bytes)
