"""JSON Schema: reading tools' schemas from files, and validating values against them."""
