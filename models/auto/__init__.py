"""From raw imagery, point clouds and labels to a map, by composing the blocks."""
