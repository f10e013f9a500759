"""What every stage uses: values, errors, diagnostics, dice, limits and the registry of plug-ins."""
