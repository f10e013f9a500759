"""`scenario lsp`: the language server. It only parses and checks, and never evaluates a scenario."""
