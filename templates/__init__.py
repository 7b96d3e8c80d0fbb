"""The jinja2 templates and the stylesheet of the report."""
