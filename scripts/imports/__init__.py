"""The parts of scripts/check-imports.

`tokens` and `modules` read a Rust crate, and `resolve` follows its paths to the files that define
what they name. `c_calls` does that for C. Both give `edges`, which `circles` and `floors` judge.
`faults` puts these together for one folder.

There is no type inference: a method counts as part of the file that defines its type.
"""
