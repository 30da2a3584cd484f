"""Text documents, sheets and slides. `containers` finds out which kind a file is, and calls its reader."""
