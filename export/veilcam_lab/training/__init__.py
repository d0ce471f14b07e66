"""The three stages of a recipe: teacher, scene and generator."""
