"""Functions from a dataset to a dataset. Each module here declares one, and stays light to import.

The packages beside them do the heavy work.
"""
