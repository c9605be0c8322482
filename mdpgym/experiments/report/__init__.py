"""From a run folder to what people read: the page, its figures, and the table in the terminal."""
