"""A result as plain sections, and a renderer for each form. Only the renderers escape text."""
