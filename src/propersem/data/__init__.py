"""Files and frames into samples."""
