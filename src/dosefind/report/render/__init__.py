"""A document as terminal text, HTML, Word or a spreadsheet."""
