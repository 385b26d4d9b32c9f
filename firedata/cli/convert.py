from firedata.cli.options import Out, Reading, Running, Sources, Writing


def convert(
    sources: Sources, out: Out, reading: Reading, writing: Writing, running: Running
) -> None:
    """Convert a dataset, or merge several by class name."""
    writing.write(reading.read(sources), out, running)
