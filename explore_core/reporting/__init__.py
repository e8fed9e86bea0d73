"""Results as text, figures, files and the HTML report."""
