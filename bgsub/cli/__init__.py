"""The command line. With the browser page, the only code that prints."""
