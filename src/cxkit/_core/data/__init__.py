"""Reads what users hold (arrays, tables, trials, symbols, graphs) into the forms that the estimators take."""
