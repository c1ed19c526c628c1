"""Training a population of tiny models at once, one to each lane of the CPU's vector units.

A family of models supplies only its forward and backward pass (see `family.Family`). The random
numbers, AdamW and the driver are shared.
"""
