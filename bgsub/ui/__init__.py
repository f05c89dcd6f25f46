"""The browser page: the live view and the segmentation workbench. The server only calls the library."""
