"""The one loop around the engine, and what is built on it: choosing a rule, populations, the race, advice."""
