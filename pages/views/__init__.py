"""The views of the Tune page. Each has `draw_view(tab, study, scenario)`."""
