"""The compiler: source -> syntax -> checks -> Program; Program + seed -> Instance -> prompt. It is internal."""
