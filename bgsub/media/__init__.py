"""The only code that opens video and image files, cameras and streams."""
