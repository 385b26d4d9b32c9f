"""Find which images show one scene: copies, frames of a clip, views of a fixed camera."""
