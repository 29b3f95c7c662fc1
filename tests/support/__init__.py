"""Oracles, factories, paths and browser drivers that tests share."""
