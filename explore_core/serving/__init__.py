"""A choice in production. Nothing here imports pandas, Plotly or Streamlit unless it is handed a DataFrame."""
