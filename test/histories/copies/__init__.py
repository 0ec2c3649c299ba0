"""Writes, DDL and faults while tables are being copied in small chunks."""
