"""Recipes: the workflows that users write in Markdown, and that `burnish run` interprets."""
