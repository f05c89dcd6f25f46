"""The stages behind `Subtractor`. Each takes arrays at the working size, whose width is whole lanes."""
