"""The parts of `Refiner`. What each one learns is a named tuple of arrays."""
