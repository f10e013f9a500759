"""JSON Schema: reading tools from tool lists and OpenAPI specifications, and validating values against them."""
