"""Reading files: bytes to records, records to a header and rows, cells to typed columns."""
