"""Automatic discovery of tiers, which are classes of segments that interact at a distance.

- `discovery`: enumerates candidate tiers and selects among them. The entry point is `find_tiers`.
- `scoring`: scores one candidate by its best two-segment constraint.
"""
