"""From standardized columns to what the nets see."""
