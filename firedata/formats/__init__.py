"""Read and write datasets. Each format converts coordinates and text at its own border."""
