"""Where a page's Python runs: behind a server on loopback (`serving`), or in the browser itself (`site`)."""
