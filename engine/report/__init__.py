"""From results to a document, and from the document to HTML, Markdown and Word."""
