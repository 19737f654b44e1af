"""The agent: one loop on the host, and the models that speak in it. It is handed a shell and knows no lab."""
