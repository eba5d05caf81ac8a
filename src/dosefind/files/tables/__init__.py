"""Bytes to cells: text files, workbooks, SAS data sets and data frames."""
