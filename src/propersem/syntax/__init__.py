"""Model text into statements that know their line and column."""
