"""Text logs: following the files, and finding the records that matter in them."""
