"""The recipe editor: drafts on disk, trials of them in a slow process, and the pages that edit and publish them."""
