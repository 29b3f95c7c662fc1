"""Read and format tableaux, which are tables of the violations of each candidate output for an input.

- `reading`: reads the tableau files of OTSoft, OT-Help, the MaxEnt Grammar Tool, maxent.ot and hgR.
- `columns`: finds the inputs, outputs, frequencies and constraints by their names.
- `priors`: reads the accompanying files of priors on weights.
- `formatting`: formats a grammar's tableaux for the terminal, LaTeX and OTSoft.
"""
