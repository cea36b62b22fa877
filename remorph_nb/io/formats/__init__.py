"""A module per file format. Readers return `Specimen`s as written; `reading` joins them."""
