"""A checked file (`Program`), with its parameters (`Binding`), and with a seed (`Instance`)."""
