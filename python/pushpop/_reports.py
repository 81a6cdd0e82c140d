"""The reports of `pushpop stats`."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING

from pushpop import _native
from pushpop._anomalies import warn
from pushpop._filters import Filters, StrPath, to_settings

if TYPE_CHECKING:
    import pyarrow as pa


def reports() -> dict[str, str]:
    """What each report is for, by name."""
    return _native.report_summaries()


def stats(
    recording: StrPath,
    report: str = "summary",
    **options: int | str | timedelta | Iterable[str] | Iterable[int] | None,
) -> pa.Table:
    """The rows of `pushpop stats -r REPORT --format json`.

    The options are the Filters, and the report's own with underscores: `per_thread=True`.
    """
    import pyarrow as pa

    filters = {key: options.pop(key) for key in Filters.__optional_keys__ & options.keys()}
    parts, found = _native.run_report(recording, report, to_settings(filters), to_settings(options))
    warn(found, stacklevel=2)
    return _join([pa.Table.from_batches([pa.record_batch(part)]) for part in parts])


def _join(tables: list[pa.Table]) -> pa.Table:
    """Each part has the narrowest types for its own rows; the whole gets the widest."""
    import pyarrow as pa

    widening = [pa.null(), pa.int64(), pa.decimal128(38), pa.float64(), pa.large_string()]
    schema = pa.schema(
        max(fields, key=lambda field: widening.index(field.type))
        for fields in zip(*(table.schema for table in tables), strict=True)
    )
    return pa.concat_tables([table.cast(schema, safe=False) for table in tables])
