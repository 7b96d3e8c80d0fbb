"""Pre-registration and audit.

The lock: `resolution` freezes a plan, `lock` stores it, `changes` and `reach` say what differs and what that affects,
and `standing` puts these together. `sap` and `shells` write the plan out in prose.
Rehearsals: `settings`, `blinding` and `synthetic`.
The output folder: `saving` makes its files, `folder` names and reads them, and `publishing` writes them safely.
Checks: `verification` of a run, with `alterations`, `comparison` and `refit`; `qualification` of an installation.
"""
