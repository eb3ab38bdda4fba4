"""The analysis of a table: each column alone, and then the links between them."""
