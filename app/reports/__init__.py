"""A report as HTML, Markdown and JUnit XML. Needs neither the database nor the web framework."""
