"""Parse the options of `learn` that depend on the chart (`build_search_settings`)."""

from collections.abc import Sequence
from dataclasses import replace

from fstphon.constraints import parse_tier
from fstphon.formats import TableSource
from fstphon.formats.java.reading import read_projections, read_trigram_limitation
from fstphon.model.settings import Settings
from fstphon.phonology import FeatureChart


def build_search_settings(
    settings: Settings,
    chart: FeatureChart,
    tier: str | Sequence[str] = (),
    projections: TableSource | None = None,
    trigram_limitation: TableSource | None = None,
) -> Settings:
    """Return `settings` with the options of `learn` that cannot be parsed until `chart` is known."""
    tiers = [] if projections is None else read_projections(projections, chart)
    tier_texts = [tier] if isinstance(tier, str) else tier
    tiers += [parse_tier(text, chart) for text in tier_texts]
    limitation = None if trigram_limitation is None else read_trigram_limitation(trigram_limitation, chart)
    return replace(settings, tiers=tuple(tiers), trigram_limitation=limitation)
