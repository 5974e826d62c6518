"""The part that is shared by every harness that keeps a folder of JSON-lines transcripts."""
