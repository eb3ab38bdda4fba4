"""Linear models: autoregressions, ARIMA, ARFIMA and GARCH."""
