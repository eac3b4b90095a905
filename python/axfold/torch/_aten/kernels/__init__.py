"""The algorithms and layouts that families of rows build on."""
