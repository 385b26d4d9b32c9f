"""Stratified splits by whole scenes."""
