"""HTML pages and the files that go with them."""
