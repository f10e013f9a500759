"""The limits past which input is refused."""

MIB = 1 << 20

SOURCE_BYTES = 4 * MIB
NESTING = 100
DATA_FILE_BYTES = 64 * MIB
# A value takes up to a hundred times the memory of its text, so the limit on a file's bytes is not enough. This one
# is met first only by a file with less than about four bytes for each item.
DATA_ITEMS = 16_000_000
ENTITIES = 1_000_000
ACTION_BYTES = MIB
DRAW_TRIES = 1_000

# For each evaluation. A step is one pass of a loop, one call of a `fn`, or one item made or scanned by a built-in.
STEPS = 5_000_000
VALUE_ITEMS = 2_000_000
TEXT_CHARS = 64 * MIB
INTEGER_BITS = 4_096
