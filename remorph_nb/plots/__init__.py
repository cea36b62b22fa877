"""Results to plotly figures. Nothing here displays anything."""
