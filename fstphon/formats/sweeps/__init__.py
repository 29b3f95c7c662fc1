"""Read the grid and store the results of a sweep, which runs `learn` for each combination of settings.

- `grid`: parses the settings to combine.
- `directory`: stores each run's grammar and result, so that an interrupted sweep can resume.
"""
